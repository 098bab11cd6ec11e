"""Random statements, and the user functions made of them."""

from dataclasses import replace

from .draft import Scope
from .expressions import ExpressionDraft, has_no_derivative
from .overloads import ELEMENTS, Overload
from .reals import MACHINE
from .syntax import (
    BOOL,
    INT,
    REAL,
    STRING,
    Sequence,
    Stmt,
    assignment,
    block,
    branch,
    constant,
    is_tensor,
    leave,
    variable,
)

SIMPLE_TYPES = [INT, INT, REAL, REAL, REAL, BOOL, (2,), (3,), (2, 2)]
SEQUENCE_TYPES = [Sequence(INT), Sequence(REAL, 3), Sequence(INT, 2), *map(Sequence, ELEMENTS)]
MOST_FUNCTIONS = 3


class StatementDraft(ExpressionDraft):
    def __init__(self, rng, dialect):
        super().__init__(rng, dialect)
        self.functions = []  # Each with whether it prints.
        self.functions_begun = 0

    def value_type(self, sequences=True, lifted=False):
        type_ = self.rng.choice(SEQUENCE_TYPES if sequences and self.chance(0.2) else SIMPLE_TYPES)
        return Sequence(type_.element, 2) if lifted and has_no_derivative(type_) else type_

    def rules(self, type_, scope):
        yield from super().rules(type_, scope)
        if self.can_call(type_, scope):
            yield 0.7, self.function_call

    def callable(self, result, scope):
        return [
            function
            for function, prints in self.functions
            if function.result == result and (scope.prints or not prints) and (function.lifts or not scope.lifted)
        ]

    def can_call(self, result, scope):
        return self.functions_begun < MOST_FUNCTIONS or self.callable(result, scope)

    def function(self, result, scope, first_parameter=None):
        known = [f for f in self.callable(result, scope) if first_parameter is None or is_tensor(f.parameters[0])]
        if known and (self.chance(0.6) or self.functions_begun >= MOST_FUNCTIONS):
            return self.rng.choice(known)
        self.functions_begun += 1
        types = [self.value_type(self.dialect == 2) for _ in range(self.rng.randint(1, 3))]
        if first_parameter is not None:
            types[0] = first_parameter
        prints = scope.prints and self.chance(0.4)
        function = self.define(types, Scope(exits=("return",), result=result, prints=prints, lifted=scope.lifted))
        self.functions.append((function, prints))
        return function

    def define(self, types, scope):
        parameters, result = tuple(variable(type_, self.fresh("a")) for type_ in types), scope.result
        scope = scope.seeing(*parameters)
        if self.chance(0.35):
            value = self.coercible(result, scope, 2)
            body = assignment(f"= {value.text};", "return", value)
        else:
            statements, scope = self.statements(scope, self.rng.randint(1, 3), 1)
            body = block([*statements, self.exit(scope)])
        name = self.fresh("f")
        heading = ", ".join(f"{self.spelled(p.type)} {p.text}" for p in parameters)
        self.declarations.append(Stmt(f"function {self.spelled(result)} {name}({heading}) {body.text}", lambda _: None))

        def meaning(*arguments):
            frame = self.world.globals | {p.text: value for p, value in zip(parameters, arguments, strict=True)}
            body.execute(frame)
            return frame["return"]

        return Overload((name,), tuple(types), result, meaning, lifts=scope.lifted)

    def function_call(self, type_, scope, depth):
        self.cover("function")
        return self.value_call(self.function(type_, scope), scope, depth)

    def statements(self, scope, count, depth):
        """Returns the statements and the scope after them."""
        statements, known = [], len(scope.targets)
        for _ in range(count):
            if self.chance(0.25) or not scope.targets:
                statement, scope = self.local(scope)
            else:
                weights, rules = zip(*self.statement_rules(scope, depth), strict=True)
                statement = self.rng.choices(rules, weights)[0](scope, depth - 1)
            statements.append(statement)
        if scope.prints and (unread := [v for v in scope.targets[known:] if self.chance(0.7)]):
            statements.append(self.printing(unread))
        return statements, scope

    def statement_rules(self, scope, depth):
        yield 5, self.assign
        yield (1 if scope.prints else 0), self.print
        yield (2 if scope.exits else 0), self.guarded_exit
        yield (3 if scope.crowd == "sphere" else 0), self.neighbour_loop
        if depth > 0:
            yield 4, self.choose
            yield 2, self.loop

    def body(self, scope, depth):
        return block(self.statements(scope, self.rng.randint(1, 2), depth)[0])

    def initial_value(self, type_, scope, depth):
        if type(type_) is Sequence and not type_.length and self.chance(0.3):
            self.cover("empty sequence")
            return constant(type_, "{}", ())
        return self.coercible(type_, scope, depth)

    def local(self, scope):
        type_ = STRING if self.chance(0.03) else self.value_type(lifted=scope.lifted)
        declared = variable(type_, self.fresh("v"))
        if self.dialect == 2 and self.chance(0.15):
            self.cover("late initialization")
            ways = [self.store(declared, self.coercible(type_, scope, 1)) for _ in range(2)]
            choice = branch(self.expression(BOOL, scope, 1), *ways)
            statement = replace(choice, text=f"{self.spelled(type_)} {declared.text};\n{choice.text}")
        else:
            statement = self.declaration(type_, declared.text, self.initial_value(type_, scope, 2))
        return statement, replace(scope.seeing(declared), targets=(*scope.targets, declared))

    def store(self, target, value):
        return assignment(f"{target.text} = {value.text};", target.text, value)

    def update(self, target, name, operand):
        value = self.builtin(name, target, operand)
        return assignment(f"{target.text} {self.cover(name + '=')} {operand.text};", target.text, value)

    def assign(self, scope, _depth):
        target = self.rng.choice(scope.targets)
        if type(target.type) is Sequence and not target.type.length and self.chance(0.6):
            operands = [target, self.expression(target.type.element, scope, 1)]
            return self.store(target, self.builtin("@", *self.rng.sample(operands, 2)))
        if (target.type != INT and not is_tensor(target.type)) or self.chance(0.4):
            return self.store(target, self.coercible(target.type, scope, 2))
        name = self.rng.choice("++-*/%" if target.type == INT else "++--*/")
        operand = self.expression(REAL if is_tensor(target.type) and name in "*/" else target.type, scope, 2)
        if name in "/%":
            operand = self.confined(operand, "divisor" if target.type == INT else "positive")
        return self.update(target, name, operand)

    def choose(self, scope, depth):
        test, yes = self.expression(BOOL, scope, self.rng.randint(0, 2)), self.body(scope, depth)
        self.cover("if")
        return branch(test, yes, self.body(scope, depth) if self.chance(0.5) else None)

    def foreach(self, source, item, body):
        def execute(frame):
            for element in source.evaluate(frame):
                frame[item.text] = element
                MACHINE.spend(100)
                if ending := body.execute(frame):
                    return ending
            return None

        written = "var" if self.chance(0.15) else self.spelled(item.type)
        return Stmt(f"{self.cover('foreach')} ({written} {item.text} in {source.text}) {body.text}", execute)

    def loop(self, scope, depth):
        source, item, inner = self.iteration(scope, 1)
        return self.foreach(source, item, self.body(inner, depth))

    def neighbour_loop(self, scope, _depth):
        """Neighbours come in any order, so the loop only adds up terms that do not read the sum."""
        target = self.rng.choice([v for v in self.state if v.text != "age" and (v.type == INT or is_tensor(v.type))])
        source, item, inner = self.crowd(scope)
        inner = replace(inner, variables=tuple(v for v in inner.variables if v is not target))
        step = self.update(target, "+", self.expression(target.type, inner, 1))
        if self.chance(0.4):
            step = branch(self.expression(BOOL, inner, 1), step)
        return self.foreach(source, item, block([step]))

    def exit(self, scope):
        word = self.cover(self.rng.choice(scope.exits))
        if word != "return":
            return leave(word)
        value = self.coercible(scope.result, scope, 2)
        store = assignment("", "return", value)
        return Stmt(f"return {value.text};", lambda frame: store.execute(frame) or "return")

    def guarded_exit(self, scope, _depth):
        before = [self.assign(scope, 0)] if self.chance(0.4) else []
        return branch(self.expression(BOOL, scope, self.rng.randint(0, 2)), block([*before, self.exit(scope)]))

    def print(self, scope, _depth):
        silent = replace(scope, prints=False)
        values = [self.expression(self.value_type(), silent, 1) for _ in range(self.rng.randint(1, 2))]
        return self.printing(values + ([self.leaf(STRING, silent)] if self.chance(0.2) else []))

    def printing(self, values):
        parts = [part for value in values for part in (value, constant(STRING, '";"', ";"))]
        parts[-1] = constant(STRING, r'"\n"', "\n")
        text = f"{self.cover('print')}({', '.join(part.text for part in parts)});"
        return Stmt(text, lambda frame: self.world.print([part.evaluate(frame) for part in parts]))
