"""Random fields: convolutions, formulas, and nests of lifted operators and derivatives."""

import math
from dataclasses import replace

from . import fields, tensors
from .convolution import BORDERS, KERNELS, Convolution
from .draft import Scope
from .expressions import by_name, by_result, in_dialect
from .images import COMPONENT_KINDS, Image
from .overloads import SHAPES
from .reals import real
from .statements import StatementDraft
from .syntax import (
    BOOL,
    INT,
    REAL,
    SUFFIX,
    Expr,
    FieldType,
    Stmt,
    assignment,
    constant,
    is_field,
    is_tensor,
    number,
    operation,
    shape_text,
    variable,
    vector,
)

HIGHEST_ORDER = {1: 4, 2: 3, 3: 3, 4: 2}
SMOOTH = 9  # The continuity of a formula, for the generator's purposes.
ASCII = {"∇": "grad", "∇⊗": "jacobian", "∇•": "div", "∇×": "curl", "∘": "compose", "⊛": "convolve"}
DIFFERENTIALS = {"∇": fields.derivative, "∇⊗": fields.derivative, "∇•": fields.divergence, "∇×": fields.curl}


def derivatives(dim, shape):
    """Each differential operator that applies to such a field, with the shape of its result."""
    yield "∇⊗" if shape else "∇", shape + vector(dim)
    if shape[-1:] == (dim,):
        yield "∇•", shape[:-1]
    if shape == (dim,) and dim < 4:
        yield "∇×", shape if dim == 3 else REAL


def lifts(overload, dim):
    return overload.lifts and ("×" not in overload.names or overload.parameters[0] == (dim,))


LIFTED = {
    (dialect, dim): by_result(overload for overload in in_dialect(dialect) if lifts(overload, dim))
    for dialect in (1, 2)
    for dim in HIGHEST_ORDER
}
OUTERMOST = {
    key: by_name(overload for groups in results.values() for group in groups for overload in group)
    for key, results in LIFTED.items()
}


class FieldDraft(StatementDraft):
    def __init__(self, rng, dialect):
        super().__init__(rng, dialect)
        self.dim = rng.choice([1, 2, 2, 2, 3, 3, 3, 4])
        self.probing = 0  # The weight of probes among the ways to make a tensor.
        self.formulas_left = 2 if dialect == 2 else 0
        self.images = {}
        self.samples_read = 0  # By one probe of each convolution.

    def spelling(self, name, detail=""):
        name = ASCII[name] if self.chance(0.25) or (name, self.dialect) == ("∘", 1) else name
        self.cover(name + detail)
        return name

    def rules(self, type_, scope):
        yield from super().rules(type_, scope)
        if type_ in SHAPES:
            yield self.probing, self.probe
        if type_ == BOOL:
            yield self.probing, self.inside
        if type_ == INT:
            yield self.probing / 3, self.image_size
        if type_ == REAL and self.dialect == 2 and not scope.lifted:
            yield self.probing / 3, self.field_function_call

    def local(self, scope):
        if scope.lifted or not self.chance(self.probing / 8):
            return super().local(scope)
        self.cover("local field")
        value = self.field(FieldType(1, self.dim, self.rng.choice([REAL, vector(self.dim)])), scope, 1)
        declared = variable(value.type, self.fresh("F"))
        return self.declaration(value.type, declared.text, value), scope.seeing(declared)

    def spelled(self, type_):
        return super().spelled(type_).replace(f"#{SMOOTH}", "")

    def add_image(self, image):
        name = self.fresh("image")
        load = "image" if self.dialect == 1 else "load_image"
        text = f'image({len(image.sizes)}){shape_text(image.shape)} {name} = {load}("{name}.nrrd");'
        self.declarations.append(Stmt(self.rng.choice(["", "input "]) + text, lambda _: None))
        self.features |= {f"{image.sample_type} samples", f"{image.orientation} grid", f"{len(image.sizes)}-D image"}
        self.images[name] = image
        self.files[f"{name}.nrrd"] = image.nrrd()
        return name

    def image(self, dim, shape):
        known = [name for name, image in self.images.items() if (len(image.sizes), image.shape) == (dim, shape)]
        if known and (len(self.images) > 2 or self.chance(0.6)):
            return self.rng.choice(known)
        sizes = tuple(self.rng.randint(2 if self.chance(0.1) else 6, 7 if dim == 4 else 12) for _ in range(dim))
        return self.add_image(Image(self.rng, sizes, shape))

    def image_size(self, *_):
        name, axis = self.image(self.dim, REAL), self.rng.randrange(self.dim)
        return constant(INT, f"{self.cover('size')}({name})[{axis}]", self.images[name].sizes[axis], SUFFIX)

    def kernel(self, continuity):
        if self.dialect == 2 and self.chance(0.1):
            name = self.rng.choice([name for name in KERNELS if name != "nearest"])
            self.cover("retyped kernel")
            return f"{name}#{continuity}", KERNELS[name][0]
        name = self.rng.choice([name for name, (_, claimed) in KERNELS.items() if claimed >= continuity])
        return self.cover(name), KERNELS[name][0]

    def convolution(self, type_, name):
        image, text = self.images[name], name
        border, outside = "clamp", self.rng.randint(-12, 12) / 8 * image.unit
        if self.chance(0.5):
            border = self.rng.choice(list(BORDERS))
            self.cover(f"{border}(image)")
            text = (
                f"{border}({name}, {self.filled(image.shape, outside).text})"
                if border == "border"
                else f"{border}({name})"
            )
        kernel_text, kernel = self.kernel(type_.continuity)
        self.samples_read += (2 * kernel.support) ** type_.dim * math.prod(type_.shape)
        field = Convolution(image, kernel, border, outside)
        operands = self.rng.sample([constant(None, text, None), constant(None, kernel_text, None)], 2)
        convolved = operation(type_, self.spelling("⊛"), lambda *_: field, operands)
        return convolved if image.unit == 1 else self.builtin("/", convolved, float(image.unit))

    def formula(self, type_):
        self.cover("formula field")
        self.formulas_left -= 1
        position = variable(vector(type_.dim), self.fresh("p"))
        scope = Scope((position,), lifted=True, formula=True)
        rule = self.reduction if type_.shape == REAL and self.chance(0.3) else self.builtin_call
        body = rule(type_.shape, scope, 1)
        declared = variable(replace(type_, continuity=SMOOTH), self.fresh("F"))

        def evaluate(frame):
            return fields.formula(lambda p: body.evaluate(frame | {position.text: p}))

        text = f"{self.spelled(declared.type)} {declared.text}({position.text}) = {body.text};"
        self.declarations.append(assignment(text, declared.text, Expr(None, "", evaluate)))
        self.globals.append(declared)
        return declared

    def field_leaf(self, type_, scope):
        known = [
            v
            for v in (*self.globals, *scope.variables)
            if is_field(v.type)
            and v.type.continuity >= type_.continuity
            and replace(v.type, continuity=type_.continuity) == type_
        ]
        if known and self.chance(0.5):
            return replace(self.rng.choice(known), type=type_)
        if self.formulas_left and type_.shape in SHAPES and self.chance(0.2):
            return replace(self.formula(type_), type=type_)
        if type_.shape not in COMPONENT_KINDS:
            parts = [self.field_leaf(replace(type_, shape=type_.shape[1:]), scope) for _ in range(type_.shape[0])]
            return self.builtin("[]", *parts)
        convolution = self.convolution(type_, self.image(type_.dim, type_.shape))
        return self.declare_global(convolution) if self.chance(0.7) else convolution

    def field(self, type_, scope, depth):
        if depth <= 0 or self.chance(0.1):
            return self.field_leaf(type_, scope)
        if scope.lifted or self.chance(0.08):
            return self.declare_global(self.field(type_, Scope(), depth - 1))
        sources = [
            (name, shape) for shape in SHAPES for name, result in derivatives(type_.dim, shape) if result == type_.shape
        ]
        if sources and type_.continuity < HIGHEST_ORDER[type_.dim] and self.chance(0.25):
            name, shape = self.rng.choice(sources)
            source = self.field(FieldType(type_.continuity + 1, type_.dim, shape), scope, depth - 1)
            return self.differentiated(name, source, type_.shape)
        if self.chance(0.07):
            return self.composition(type_, scope, depth - 1)
        if self.can_call(type_.shape, Scope(lifted=True)) and self.chance(0.14):
            self.cover("lifted function")
            overload = self.function(type_.shape, Scope(lifted=True), self.rng.choice([REAL, REAL, (2,), (3,)]))
        else:
            overload = self.pick(LIFTED[self.dialect, type_.dim][type_.shape])
        return self.lifted_call(overload, type_, scope, depth - 1)

    def lifted_call(self, overload, type_, scope, depth):
        places = [i for i, parameter in enumerate(overload.parameters) if is_tensor(parameter)]
        lifted = {self.rng.choice(places)} | {i for i in places if overload.names == ("[]",) or self.chance(0.5)}
        arguments = [
            self.field(replace(type_, shape=parameter), scope, d)
            if i in lifted
            else self.expression(parameter, scope, min(d, 1))
            for i, (parameter, d) in enumerate(
                zip(overload.parameters, self.argument_depths(overload, depth), strict=True)
            )
        ]
        arguments = self.fitted(overload, arguments, scope)
        if overload.names == ("^",):
            arguments[1] = number(self.rng.randint(-2, 4))
        return self.call(overload, arguments)

    def differentiated(self, name, field, shape):
        type_ = FieldType(field.type.continuity - 1, field.type.dim, shape)
        return operation(type_, self.spelling(name, f" in {type_.dim}-D"), DIFFERENTIALS[name], [field])

    def composition(self, type_, scope, depth):
        between = self.rng.choice([dim for dim, order in HIGHEST_ORDER.items() if order >= type_.continuity])
        after = self.field(replace(type_, dim=between), scope, depth)
        before = self.field(replace(type_, shape=vector(between)), scope, depth)
        return operation(type_, self.spelling("∘"), fields.compose, [after, before])

    def nest(self, scope, depth):
        """Derivatives of any lifted builtin, over a random nest."""
        order = self.rng.choice([0, 1, 1, 1, 2, 2, HIGHEST_ORDER[self.dim]])
        depth -= order > 2
        if self.chance(0.6):
            overload = self.pick(OUTERMOST[self.dialect, self.dim])
            field = self.lifted_call(overload, FieldType(order, self.dim, overload.result), scope, depth - 1)
        else:
            shape = self.rng.choice([REAL] * 12 + [vector(self.dim)] * 4 + SHAPES)
            field = self.field(FieldType(order, self.dim, shape), scope, depth)
        for _ in range(order):
            options = [option for option in derivatives(self.dim, field.type.shape) if math.prod(option[1]) <= 36]
            if options:
                name, shape = self.rng.choice(options)
                field = self.differentiated(name, field, shape)
        return field

    def position(self, scope, depth):
        return self.expression(vector(self.dim), scope, min(depth, self.chance(0.25)))

    def probed(self, field, position):
        text = f"{field.at(SUFFIX)}({position.text})"
        return Expr(field.type.shape, text, lambda f: fields.probe(field.evaluate(f), position.evaluate(f)), SUFFIX)

    def probe(self, shape, scope, depth):
        silent = replace(scope, prints=False)
        return self.probed(self.field(FieldType(0, self.dim, shape), silent, depth), self.position(scope, depth))

    def contained(self, position, field):
        return operation(BOOL, self.cover("inside"), fields.inside, [position, field])

    def inside(self, _type, scope, depth):
        field = self.field(FieldType(0, self.dim, REAL), replace(scope, prints=False), depth)
        return self.contained(self.position(scope, depth), field)

    def field_function_call(self, _type, scope, depth):
        """Calls a function that takes a field, and is generic in its dimension."""
        text = "function real steepness<dim d>(field#1(d)[] F, tensor[d] p) = d*|∇F(p)| - F(p);"
        if all(declaration.text != text for declaration in self.declarations):
            self.declarations.append(Stmt(text, lambda _: None))
        self.cover("field parameter")

        def steepness(field, p):
            return real(self.dim) * tensors.norm(fields.probe(fields.derivative(field), p)) - fields.probe(field, p)

        field = self.field(FieldType(1, self.dim, REAL), replace(scope, prints=False), depth)
        return operation(REAL, "steepness", steepness, [field, self.position(scope, depth)])
