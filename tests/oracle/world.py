"""Supersteps. A frame is a dict from names to values; no two variables share a name."""

from dataclasses import dataclass

from .functions import less
from .reals import MACHINE, ZERO, UnsuitableError
from .tensors import flattened, outer, subtract


@dataclass
class Strand:
    state: dict
    status: str = "active"
    started: bool = False


def printed_pieces(value):
    """What `print` writes: strings, and reals that are still to be compared."""
    if type(value) in (list, tuple):
        left, right = "[]" if type(value) is list else "{}"
        parts = [piece for part in value for piece in (",", *printed_pieces(part))]
        return [left, *parts[1:], right]
    if type(value) is bool:
        return ["true" if value else "false"]
    return [str(value) if type(value) is int else value]


class World:
    def __init__(self):
        self.globals = {}
        self.parameters = []
        self.state_names = []
        self.blocks = {}  # The program's code, by role: "create", "update", "global start", …
        self.strands = []
        self.prints = []
        self._before = []  # The strands as the step found them.
        self._births = []
        self._caller = None

    def print(self, values):
        MACHINE.spend(50)
        self.prints += [p for value in values for p in printed_pieces(value)]

    def members(self, *statuses):
        strands = self.strands if self._caller is None else self._before
        return tuple(strand.state for strand in strands if strand.status in statuses)

    def sphere(self, centre, radius):
        def near(state):
            offset = flattened(subtract(state["pos"], centre))
            return less(sum((x * x for x in offset), ZERO), outer(radius, radius))

        if not less(ZERO, radius):
            return ()
        MACHINE.spend(40 * len(self._before))
        others = (strand for i, strand in enumerate(self._before) if i != self._caller)
        return tuple(s.state for s in others if s.status != "dead" and near(s.state))

    def _created(self, arguments):
        strand = Strand(dict(zip(self.parameters, arguments, strict=True)))
        self._invoke("create", strand)
        return strand

    def new(self, arguments):
        self._births.append((self._caller, self._created(arguments)))

    def _invoke(self, role, strand):
        if role not in self.blocks:
            return None
        frame = self.globals | strand.state
        ending = self.blocks[role](frame)
        strand.state = {name: frame[name] for name in self.parameters + self.state_names}
        return ending

    def _end(self, strand, ending):
        if ending == "stabilize":
            self._invoke("stabilize", strand)
            strand.status = "stable"
        elif ending == "die":
            strand.status = "dead"

    def end_all(self, ending):
        for strand in self.strands:
            if strand.status == "active":
                self._end(strand, ending)

    def _global_block(self, role):
        if role in self.blocks:
            self.blocks[role](self.globals)

    def _step(self):
        self._before = [Strand(strand.state, strand.status) for strand in self.strands]
        for role in ("start", "update"):
            for i, strand in enumerate(self.strands):
                if strand.status == "active" and (role == "update" or not strand.started):
                    self._caller, strand.started = i, True
                    self._end(strand, self._invoke(role, strand))
        self.strands += [child for _, child in sorted(self._births, key=lambda birth: birth[0])]
        self._caller, self._births = None, []
        self._global_block("global update")

    def run(self, creations, limit):
        """Runs from the globals on. A limit of 0 is none."""
        self._global_block("globals")
        self.strands = [self._created(arguments) for arguments in creations]
        self._global_block("global start")
        steps = 0
        while self.members("active") and not 0 < limit <= steps:
            self._step()
            steps += 1
        if not self.members("stable"):
            raise UnsuitableError("no strand is stable")
