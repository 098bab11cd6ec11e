"""Controls for a program's inputs, made of ipywidgets."""

import html
import math
import re
import time
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._errors import ArgumentError, Error
from ._outputs import Outputs
from ._pictures import png_of, summary
from ._reflection import Variable
from ._world import World

try:
    import ipywidgets as widgets
except ImportError:
    raise ImportError("Program.interact needs ipywidgets: pip install ipywidgets") from None

_DRAG_SECONDS = 0.2  # a slower program runs only when a slider is let go
_MOST_TEXT = 4000


class _Control(NamedTuple):
    parts: list[Any]
    read: Callable[[], Any]  # gives None to leave the input as it is


def _slider(about: Variable, value: float, low: float, high: float, step: float | None = None) -> Any:
    if about.kind == "int":
        return widgets.IntSlider(value=int(value), min=int(low), max=int(high), step=int(step or 1))
    step = step or 10 ** math.floor(math.log10((high - low) / 100))
    return widgets.FloatSlider(value=value, min=low, max=high, step=step, readout_format=".4g")


def _ranged(about: Variable, limits: tuple[Any, ...]) -> _Control:
    if len(limits) not in (2, 3) or not limits[0] < limits[1]:
        raise ArgumentError(f"input '{about.name}': expected (least, most) or (least, most, step), found {limits}")
    fits = about.default is not None and limits[0] <= about.default <= limits[1]
    return _of_widget(_slider(about, about.default if fits else (limits[0] + limits[1]) / 2, *limits))


def _of_widget(widget: Any) -> _Control:
    return _Control([widget], lambda: widget.value)


def _colour(value: Any) -> _Control:
    picker = widgets.ColorPicker(value="#" + bytes(round(255 * level) for level in value).hex(), concise=True)
    return _Control([picker], lambda: [level / 255 for level in bytes.fromhex(picker.value[1:])])


def _numbers(about: Variable, value: Any) -> _Control:
    """Sliders that reach twice as far as the value."""
    values = np.ravel(value).tolist()
    is_colour = re.search("colou?r|rgb", f"{about.name} {about.description}", re.IGNORECASE)
    if is_colour and about.kind == "real" and about.shape == (3,) and 0 <= min(values) <= max(values) <= 1:
        return _colour(values)
    reach = 2 * max(map(abs, values)) or (10 if about.kind == "int" else 1)
    low = 0 if not about.shape and values[0] > 0 else -reach
    sliders = [_slider(about, number, low, reach) for number in values]
    return _Control(sliders, lambda: [slider.value for slider in sliders])


def _control(about: Variable, given: Any) -> _Control | None:
    """None for an input that no control suits."""
    if isinstance(given, widgets.Widget):
        return _of_widget(given)
    if about.kind == "image" or about.is_dynamic:
        return None
    if not about.shape and isinstance(given, list):
        return _of_widget(widgets.Dropdown(options=given, value=about.default if about.default in given else given[0]))
    if not about.shape and isinstance(given, tuple) and about.kind in ("int", "real"):
        return _ranged(about, given)
    value = about.default if given is None else given
    if value is None and about.default_text is None:
        value = "" if about.kind == "string" else np.zeros(about.shape, int)
    if value is not None and not isinstance(value, str):
        if about.kind == "bool" and not about.shape:
            return _of_widget(widgets.Checkbox(value=bool(value), indent=False))
        if about.kind != "bool" and len(about.shape) < 2 and np.size(value) <= 4 and np.all(np.abs(value) < 1e30):
            return _numbers(about, value)
        value = " ".join(map(str, np.ravel(value).tolist())).lower()
    text = widgets.Text(value=value or "", placeholder=about.default_text or "", continuous_update=False)
    return _Control([text], lambda: text.value or ("" if value == "" else None))


class Panel(widgets.HBox):  # type: ignore[misc]
    """Controls beside a program's outputs. `controls` has the widgets of each input, and `outputs` the last results."""

    def __init__(self, world: World, inputs: Mapping[str, Any]) -> None:
        self.world, self.outputs = world, Outputs()
        self.controls: dict[str, list[Any]] = {}
        made = {name: _control(about, inputs.get(name)) for name, about in world.program.inputs.items()}
        for name, value in inputs.items():
            if not made.get(name):
                world[name] = value
        self._unread = {}
        rows = []
        for name, control in made.items():
            if control:
                rows.append(self._row(world.program.inputs[name], control))
                if name in inputs or world.program.inputs[name].default_text is None:
                    self._unread[name] = control
        self._figures = {name: (widgets.Image(format="png"), widgets.HTML()) for name in world.program.outputs}
        self._status = widgets.HTML()
        figures = [widgets.VBox(parts) for parts in self._figures.values()]
        flowing = {"flex_flow": "row wrap", "align_items": "flex-start"}
        shown = widgets.VBox([widgets.HBox(figures, layout=flowing), self._status])
        super().__init__([widgets.VBox(rows), shown], layout=flowing)
        self._run()

    def _row(self, about: Variable, control: _Control) -> Any:
        def changed(_: Any) -> None:
            self._unread[about.name] = control
            try:
                self._run()
            except (Error, ValueError) as error:
                self._say(str(error))

        self.controls[about.name] = control.parts
        for part in control.parts:
            part.observe(changed, "value")
        label = widgets.Label(about.name, tooltip=about.description or about.type, layout={"width": "7em"})
        return widgets.HBox([label, widgets.VBox(control.parts)])

    def _say(self, text: str) -> None:
        self._status.value = f'<pre style="line-height:1.3">{html.escape(text[-_MOST_TEXT:])}</pre>'

    def _run(self) -> None:
        for name, control in list(self._unread.items()):
            if (value := control.read()) is not None:
                self.world[name] = value
            del self._unread[name]
        printed: list[str] = []
        self.world.on_print = printed.append
        began = time.perf_counter()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.world.start()
            self.world.run()
        self.outputs = self.world.outputs()
        for name, (picture, text) in self._figures.items():
            png = png_of(self.outputs[name])
            picture.value, picture.layout.display = png or b"", None if png else "none"
            body = "" if png else f'<pre style="line-height:1.3">{html.escape(summary(self.outputs[name]))}</pre>'
            text.value = f"<b>{html.escape(name)}</b>{body}"
        stats = self.world.stats
        notes = "".join(f"{warning.message}\n" for warning in caught)
        self._say(f"{''.join(printed)}{notes}{1000 * stats['run_seconds']:.0f} ms")
        for parts in self.controls.values():
            for part in parts:
                if isinstance(part, (widgets.IntSlider, widgets.FloatSlider)):
                    part.continuous_update = time.perf_counter() - began < _DRAG_SECONDS
