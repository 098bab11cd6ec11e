"""Rays through mostly empty images, whose probes feed the tests that let an engine skip space."""

from .images import Image, blocky_samples
from .programs import Program
from .syntax import BOOL, INT, REAL, FieldType, block, branch, leave, logical, number, variable, vector


class Marching(Program):
    scales = True

    def write(self):
        self.dim = self.rng.choice([2, 3, 3])
        self.extent = (2, self.rng.randint(2, 4))
        sizes = tuple(self.rng.randint(18, 36 if self.dim == 3 else 70) for _ in range(self.dim))
        image = Image(self.rng, sizes, REAL, blocky_samples)
        field = self.declare_global(
            self.convolution(FieldType(self.chance(0.7) * 1, self.dim, REAL), self.add_image(image))
        )
        steps = self.rng.randint(10, 20)
        position, stride = self.ray(image, steps)
        self.sum = self.add_state(number(0.0))
        self.hits = self.add_state(number(0))
        first = self.ageing(steps)
        tests = [self.threshold, self.band, self.opacity, self.running_maximum]
        tests += [self.steep, self.steep] if field.type.continuity else []
        work = [s for _ in range(self.rng.choice([1, 1, 2])) for s in self.rng.choice(tests)(field, position)]
        if self.chance(0.6):
            work = [branch(self.contained(position, field), block(work))]
        advance = self.update(position, "+", stride)
        self.blocks["update"] = block([*first, advance, *work] if self.chance(0.5) else [*first, *work, advance])

    def ray(self, image, steps):
        """Rays start along one edge of the grid and cross it, roughly along an axis."""

        def world(index, origin=0):
            point = (image.axes @ index + origin).round(3).tolist()
            return self.builtin("[]", *point)

        uniform, sizes = self.rng.uniform, image.sizes
        along, across, *rest = self.rng.sample(range(self.dim), self.dim)
        start, stride, sideways, upward = ([uniform(-0.2, 0.2) for _ in sizes] for _ in range(4))
        stride[along], sideways[across] = sizes[along] / steps, sizes[across] * 0.8
        start[across] += sizes[across] * 0.15
        for axis in rest:
            start[axis], upward[axis] = sizes[axis] * uniform(0.2, 0.5), sizes[axis] * 0.25
        i, j = (self.builtin("real", index) for index in self.scope.variables[:2])
        fraction = self.builtin("/", j, self.builtin("real", variable(INT, self.width)))
        offset = self.builtin("+", self.builtin("*", fraction, world(sideways)), self.builtin("*", i, world(upward)))
        position = self.add_state(self.builtin("+", world(start, image.origin), offset), "p")
        return position, self.declare_global(world(stride), self.rng.choice(["", "input "]))

    def level(self, low=0.05, high=1.2):
        value = number(round(self.rng.uniform(low, high), 3))
        return self.declare_global(value, "input ") if self.chance(0.5) else value

    def sample(self, value):
        local = variable(value.type, self.fresh("v"))
        return local, self.declaration(value.type, local.text, value)

    def gradient(self, field, position):
        return self.probed(self.differentiated("∇", field, vector(self.dim)), position)

    def shade(self, test, value, field, position):
        if field.type.continuity and self.chance(0.4):
            value = self.builtin("*", value, self.builtin("||", self.gradient(field, position)))
        work = [self.update(self.sum, "+", value), self.update(self.hits, "+", number(1))]
        if self.chance(0.4):
            work.append(branch(self.builtin(">", self.hits, self.rng.randint(0, 3)), leave("stabilize")))
        missed = block([self.update(self.sum, "-", number(0.125))]) if self.chance(0.2) else None
        return branch(test, block(work), missed)

    def threshold(self, field, position):
        self.cover("threshold on a value")
        if self.chance(0.3):
            value, declaration = self.sample(self.probed(self.builtin("-", self.level(), field), position))
            test = self.builtin(self.rng.choice(["<", "<="]), value, 0.0)
        else:
            value, declaration = self.sample(self.probed(field, position))
            # A level just below zero is crossed only where the kernel overshoots.
            above = self.chance(0.8)
            test = self.builtin(">" if above else "<", value, self.level() if above else self.level(-0.06, -0.01))
        return [declaration, self.shade(test, value, field, position)]

    def band(self, field, position):
        value, declaration = self.sample(self.probed(field, position))
        if self.chance(0.5):
            test = self.builtin("<", self.builtin("||", self.builtin("-", value, self.level(0.5))), 0.4)
        else:
            test = logical(
                "&&", self.builtin(">=", value, self.level(0.05, 0.5)), self.builtin("<", value, self.level(0.8))
            )
        return [declaration, self.shade(test, value, field, position)]

    def opacity(self, field, position):
        ramp = self.builtin("lerp", 0.0, 1.0, self.level(0.05, 0.5), self.probed(field, position), self.level(0.8))
        alpha, declaration = self.sample(self.builtin("clamp", 0.0, 1.0, ramp))
        if self.chance(0.3):
            return [declaration, self.update(self.sum, "+", self.builtin("*", alpha, self.builtin("-", 1.0, self.sum)))]
        return [declaration, self.shade(self.builtin(">", alpha, 0.0), alpha, field, position)]

    def steep(self, field, position):
        self.cover("threshold on a gradient")
        gradient = self.gradient(field, position)
        size = (
            self.builtin("||", gradient)
            if self.chance(0.6)
            else self.builtin(f"[{self.rng.randrange(self.dim)}]", gradient)
        )
        value, declaration = self.sample(size)
        return [declaration, self.shade(self.builtin(">", value, self.level(0.05, 0.5)), value, field, position)]

    def running_maximum(self, field, position):
        self.cover("running maximum")
        value = self.probed(field, position)
        if self.chance(0.5):
            name = self.rng.choice(["max", "max", "min"])
            best = self.add_state(number(self.rng.choice([-1.0, 0.0, 0.5])))
            return [self.store(best, self.builtin(name, *self.rng.sample([best, value], 2)))]
        best, found = self.add_state(self.level(0.05, 0.3)), self.add_state(self.literal(BOOL))
        local, declaration = self.sample(value)
        note = [self.store(best, local), self.store(found, self.builtin("!", found))]
        return [declaration, branch(self.builtin(">", local, best), block(note))]
