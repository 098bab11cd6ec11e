"""Pictures, the cell magic and controls, and the example notebook in a real kernel."""

import base64
import io
import signal
import time

import diderot
import numpy as np
import pytest
from harness import ROOT
from PIL import Image

pytestmark = pytest.mark.unsanitized

DISC = """#version 2.0
input real radius ("<b>in</b> pixels") = 4;
input int divisor = 1;
input bool invert = false;
input vec2 centre = [10, 8];
input vec3 colour = [1, 0, 0];
input string label = "<i>";
strand S(int y, int x) {
    output vec3 rgb = colour if (|[x, y] - centre| < radius) != invert else [0, 0, 0];
    update { rgb *= 1/divisor; if (x + y == 0) print(label); stabilize; }
}
create_array { S(y, x) | y in 0..19, x in 0..29 }"""
Y, X = np.indices((20, 30))


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)))


def disc(radius, x=10, y=8):
    return np.hypot(X - x, Y - y) < radius


@pytest.fixture(scope="module")
def program():
    return diderot.compile(DISC)


def test_outputs_show_as_pictures(program):
    outputs = program.run()
    png = outputs["rgb"]._repr_png_()
    assert (pixels(png) == disc(4)[..., None] * [255, 0, 0]).all()
    assert (pixels(outputs["rgb"][2:, 5:][..., 0]._repr_png_()) == 255 * disc(4)[2:, 5:]).all()
    assert outputs["rgb"][0]._repr_png_() is None
    assert base64.b64encode(png).decode() in outputs._repr_html_()
    assert "<script>" not in diderot.Outputs({"<script>": "<script>"})._repr_html_()


def test_a_volume_looks_the_same_however_it_is_stored():
    samples = np.zeros((32, 16, 32), np.uint16)
    samples[24:, :, 24:] = 1000  # right and above
    shown = pixels(diderot.Image(samples, np.diag([1, 2, 1, 1]), "RAS")._repr_png_())
    from_behind = shown[:, 268:524]
    assert (from_behind[:64, 192:] == 255).all()
    assert from_behind.sum() == 255 * 64 * 64
    turned = np.array([[0, 0, -1, 0], [0, -2, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 1]])
    assert (pixels(diderot.Image(samples.T[::-1], turned, "LPS")._repr_png_()) == shown).all()


def test_controls_run_again_without_compiling(program):
    pytest.importorskip("ipywidgets")
    panel = program.interact(radius=(1, 9))
    controls, count = panel.controls, program.specialization_count
    assert (controls["radius"][0].min, controls["radius"][0].value, controls["radius"][0].max) == (1, 4, 9)
    controls["radius"][0].value = 6
    controls["centre"][1].value = 11
    controls["colour"][0].value = "#00ff00"
    controls["invert"][0].value = True
    picture, _ = panel._figures["rgb"]
    assert (pixels(bytes(picture.value)) == ~disc(6, y=11)[..., None] * [0, 255, 0]).all()
    assert "&lt;i&gt;" in panel._status.value
    controls["divisor"][0].value = 0
    assert "division" in panel._status.value
    controls["divisor"][0].value = 1
    controls["label"][0].value = "fine"
    assert "fine" in panel._status.value
    assert program.specialization_count == count


def test_choices_and_own_widgets(program):
    widgets = pytest.importorskip("ipywidgets")
    radius = widgets.FloatLogSlider(value=2)
    panel = program.interact(radius=radius, invert=[False, True], centre=(3, 4))
    radius.value = 3
    panel.controls["invert"][0].value = True
    assert (panel.outputs["rgb"][..., 0] == ~disc(3, 3, 4)).all()
    with pytest.raises(diderot.InputError, match="did you mean 'radius'"):
        program.interact(raduis=1)


def test_magic():
    pytest.importorskip("IPython")
    cell = None

    class Shell:  # A real one would take over this process's __main__; the notebook's test has one.
        def __init__(self):
            self.user_ns = {"size": 3}

        def ev(self, text):
            return eval(text, self.user_ns)

        def register_magic_function(self, function, *_):
            nonlocal cell
            cell = function

    fake = Shell()
    diderot.load_ipython_extension(fake)
    rgb = cell("--double radius = 2*size, centre=[9, 9]", DISC)["rgb"]
    assert rgb.dtype == np.float64
    assert (rgb[..., 0] == disc(6, 9, 9)).all()
    assert cell("--no-run circle", DISC) is fake.user_ns["circle"]
    assert cell("circle --double radius=3", DISC)["rgb"].dtype == np.float64
    with pytest.raises(diderot.CompileError, match="cell:3:") as caught:
        cell("", DISC.replace("= 4", "= four"))
    assert "".join(caught.value._render_traceback_()) == str(caught.value)  # some shells join it with nothing
    with pytest.raises(diderot.ArgumentError, match="needs a value: space="):
        cell("--space RAS", DISC)
    with pytest.raises(diderot.ArgumentError, match="expected %%diderot"):
        cell("circle 3 4", DISC)


def test_the_tour_and_an_interrupt(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "bindings/python"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", 4)
    endless = """%%diderot
#version 2.0
strand S(int i) { output int n = 0; update { n = n % 9 + 1; if (n < 0) stabilize; } }
start { print("begun\\n"); } create_array { S(i) | i in 0..9 }"""
    notebook.cells += [nbformat.v4.new_code_cell(endless, metadata={"tags": ["raises-exception"]})]

    class Client(nbclient.NotebookClient):
        def output(self, outs, msg, *rest):
            if msg["content"].get("text") == "begun\n":
                time.sleep(0.05)
                self.km.provisioner.process.send_signal(signal.SIGINT)
            return super().output(outs, msg, *rest)

    Client(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    *shown, interrupted = (cell.outputs[-1] for cell in notebook.cells if cell.get("outputs"))
    assert interrupted.ename == "KeyboardInterrupt"
    scan, gradients, edges, outputs, _, thin, controls = (output.data for output in shown)
    # On a ring's long axis, 16.5 mm out: the derivative of exp(-(0.72 x - 13)² / 7).
    slope = np.exp(-((0.72 * 16.5 - 13) ** 2) / 7) * -2 * (0.72 * 16.5 - 13) * 0.72 / 7
    assert float(gradients["text/plain"].split("[[")[1].split(",")[0]) == pytest.approx(slope, abs=1e-3)
    assert all(pixels(base64.b64decode(data["image/png"])).std() > 20 for data in (scan, edges, thin))
    assert "<img" in outputs["text/html"]
    assert "application/vnd.jupyter.widget-view+json" in controls
