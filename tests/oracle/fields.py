"""Fields, as functions from a point and an order to a tensor of jets about that point."""

from .functions import total
from .jets import Jet, layout_of
from .tensors import each, flattened, over_last


class Field:
    def __init__(self, expand, inside):
        self._expand, self.inside = expand, inside
        self._known = {}

    def expand(self, point, order):
        if (point, order) not in self._known:
            tensor = self._expand(point, order)
            if order:
                tensor = each(layout_of(len(point), order).promoted, tensor)
            self._known[point, order] = tensor
        return self._known[point, order]


def point_of(position):
    return tuple(x.constant for x in flattened(position))


def probe(field, position):
    """The value at a position. Where that is made of jets, so is the value."""
    coordinates = flattened(position)
    layout = next((x.layout for x in coordinates if type(x) is Jet), None)
    if layout is None:
        return field.expand(tuple(coordinates), 0)
    steps = [layout.promoted(x).variation() for x in coordinates]
    powers = layout_of(len(steps), layout.order).powers(steps)
    return each(lambda x: x.substituted(powers), field.expand(point_of(position), layout.order))


def inside(position, field):
    return field.inside(point_of(position))


def pointwise(function, *arguments):
    fields = [argument for argument in arguments if isinstance(argument, Field)]

    def expand(point, order):
        return function(*(a.expand(point, order) if isinstance(a, Field) else a for a in arguments))

    return Field(expand, lambda point: all(field.inside(point) for field in fields))


def formula(function):
    def expand(point, order):
        if order:
            point = [layout_of(len(point), order).variable(*axis) for axis in enumerate(point)]
        return function(list(point) if len(point) > 1 else point[0])

    return Field(expand, lambda _: True)


def compose(after, before):
    return Field(
        lambda point, order: probe(after, before.expand(point, order)),
        lambda point: before.inside(point) and inside(before.expand(point, 0), after),
    )


def differential(function):
    """The operator that applies `function` to the jets of a field, taken one order further."""
    return lambda field: Field(lambda p, order: function(field.expand(p, order + 1)), field.inside)


def partials(jet):
    return [jet.partial(i) for i in range(jet.layout.dim)] if jet.layout.dim > 1 else jet.partial(0)


def rotation(v):
    if len(v) == 2:
        return v[1].partial(0) - v[0].partial(1)
    return [v[j].partial(i) - v[i].partial(j) for i, j in ((1, 2), (2, 0), (0, 1))]


def outflow(v):
    return total([x.partial(i) for i, x in enumerate(v)])


derivative = differential(lambda tensor: each(partials, tensor))
divergence = differential(lambda tensor: over_last(1, outflow, tensor))
curl = differential(rotation)
