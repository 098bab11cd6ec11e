"""`contour` and `extrema` give the same bytes on any number of ranks as alone, where other tests check them."""

import numpy as np
import pytest
from harness import DIDEROT, Diderot
from mpi_jobs import files_in, mpirun, needs_mpi, on_ranks, own_words

pytestmark = needs_mpi
slow = pytest.mark.slow

AFFINE = np.array([[0, 0.7, 0, 5], [0.3, 0, 0.1, -1], [0, 0, 1.1, 0.2], [0, 0, 0, 1]])
EVERYTHING = "-o g.extrema -o g.vtp --paths --segmentation s.nrrd --pairs pairs.csv --persistence 20%"


def noise(*shape, dtype="f4"):
    return (100 * np.random.default_rng(len(shape)).random(shape)).astype(dtype)


def with_holes(samples):
    samples[3, 2, -1] = samples[5, 5, 4] = np.nan
    return samples


def serpent():
    """A ridge that climbs to and fro along the last axis, so that the path from its foot crosses each cut 41 times."""
    samples = np.zeros((81, 9))
    ridge = []
    for x in range(0, 81, 2):
        ys = range(9) if x % 4 == 0 else range(8, -1, -1)
        ridge += [(x, y) for y in ys] + [(x + 1, ys[-1])] * (x < 80)
    samples[tuple(np.transpose(ridge))] = np.arange(1, len(ridge) + 1)
    samples[0, 0] = 1.5 + samples[0, 1]
    return samples


def check_same(diderot, counts, line):
    def work(count):
        place = Diderot(diderot.folder / str(count))
        place.folder.mkdir()
        return place.command(*line.split()) if count == 1 else on_ranks(place, count, *line.split())

    alone = work(1)
    assert "empty" not in alone.stderr
    assert alone.stdout or files_in(alone.folder)
    for job in map(work, counts):
        assert (job.stdout, job.stderr) == (alone.stdout, alone.stderr)
        assert files_in(job.folder) == files_in(alone.folder)


def case(name, samples, counts, flags, marks=slow):
    return pytest.param(samples, counts, flags, id=name, marks=marks)


@pytest.mark.parametrize(
    ("samples", "counts", "flags"),
    [
        case("holes", with_holes(noise(9, 8, 7)), [3], "--level 30,60 --carry v=../a.nrrd", marks=()),
        case("plain", noise(70, 9, 13, dtype="u1"), [2, 4], "--level 50"),
        case("more ranks than slices", noise(6, 5, 3), [3, 5], "--level 50 --tetrahedra --double"),
        case("lines", noise(30, 11, dtype="i2"), [2, 5], "--level 20,50"),
        case("flat", noise(9, 8, 1), [3], "--level 50"),
        case("flat field", noise(9, 8, 1), [3], "--field F-50"),
        case("field", noise(9, 8, 7), [2, 8], "--field |∇F| --level 15,25 --carry g=∇F --carry f=F --keep f=45"),
        case("field of lines", noise(14, 9), [4], "--field F-50 --kernel tent --no-refine"),
    ],
)
def test_contour(diderot, samples, counts, flags):
    diderot.image("a.nrrd", samples, affine=AFFINE if samples.ndim == 3 else None)
    check_same(diderot, counts, f"contour ../a.nrrd -o out.vtp {flags}")


@pytest.mark.parametrize(
    ("samples", "counts", "flags"),
    [
        case("serpent", serpent(), [3], EVERYTHING, marks=()),
        case("serpent in slices", serpent(), [2, 9, 11], EVERYTHING),
        case("ties", noise(9, 8, 13, dtype="u1") // 25, [2, 4], f"{EVERYTHING} --kind min"),
        case("many slabs", noise(12, 11, 60), [2, 3], "--memory 30K -o g.extrema"),
        case("many slabs in memory", noise(12, 11, 60), [4], f"--memory 30K {EVERYTHING}"),
        case("line", noise(50, dtype="f8"), [3], "-o g.csv"),
        case("four axes", noise(5, 4, 6, 5, dtype="i2"), [2, 7], "--persistence 5% --saturated 50% -o g.csv"),
        case("field", noise(9, 8, 7), [3], "--field |∇F|"),
        case("flat field", noise(9, 8, 1), [2], "--field F -o g.csv"),
    ],
)
def test_extrema(diderot, samples, counts, flags):
    np.save(diderot.folder / "a.npy", samples)
    check_same(diderot, counts, f"extrema ../a.npy {flags}")


@slow
def test_nothing_else_is_called_level(diderot):
    words = ["contour", diderot.image("a.nrrd", noise(4, 4, 4)), "--level", "30,60", "--carry", "level=F"]
    assert "carry under another name" in diderot.command(*words, status=2).stderr


@slow
def test_a_volume_in_another_order_on_a_bent_grid(diderot):
    np.save(diderot.folder / "a.npy", noise(7, 8, 9))
    diderot.image("at.nrrd", np.moveaxis(np.indices((7, 8, 9)), 0, -1) + noise(7, 8, 9, 3) / 500, dim=3)
    check_same(diderot, [3], "contour ../a.npy --level 50 --coordinates ../at.nrrd -o out.ply")


@pytest.mark.parametrize(
    ("line", "before", "after"),
    [
        pytest.param("contour --level 50 -o out.ply", 1, 2, marks=pytest.mark.unsanitized),
        pytest.param("extrema --memory 20K -o out.extrema", 1, 1, marks=pytest.mark.unsanitized),
        pytest.param("contour --field F-50 --carry g=∇F -o out.ply", 2, 4, marks=slow),
    ],
)
def test_a_rank_needs_only_its_slab_and_a_margin(diderot, line, before, after):
    """Each is given a file of its own, which has NaN elsewhere."""
    samples, words = noise(9, 8, 24), []
    diderot.command(*line.split(), diderot.image("whole.nrrd", samples))
    output = diderot.folder / line.split()[-1]
    expected = output.read_bytes()
    output.unlink()
    for rank in range(3):
        own, known = np.full_like(samples, np.nan), slice(max(8 * rank - before, 0), 8 * rank + 8 + after)
        own[..., known] = samples[..., known]
        words += [":", "-n", 1, DIDEROT, *line.split(), diderot.image(f"{rank}.nrrd", own)]
    mpirun(diderot, *words[1:])
    assert output.read_bytes() == expected


@slow
def test_a_failure_in_one_slab_is_the_jobs_one_message(diderot):
    samples = noise(6, 5, 12)
    samples[1, 2, 10] = np.nan
    errors = own_words(on_ranks(diderot, 3, "extrema", diderot.image("a.nrrd", samples), status=1).stderr)
    assert errors.count("error:") == 1
    assert "the sample at index (1, 2, 10) is NaN" in errors


@slow
@pytest.mark.parametrize("words", [["contour", "--level=50"], ["extrema"]], ids=lambda words: words[0])
def test_a_device_is_refused(diderot, words):
    job = on_ranks(diderot, 2, *words, "--device=opencl", diderot.image("a.nrrd", noise(4, 4, 4)), status=2)
    assert "on several ranks have no form for an OpenCL device" in job.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("command", "side", "message"),
    [("extrema", 20, "same samples"), ("extrema", 21, "header of its image"), ("contour", 21, "header of its image")],
)
def test_ranks_with_other_images_are_refused(diderot, command, side, message):
    random = np.random.default_rng(0)
    np.save(diderot.folder / "a.npy", random.random((20, 20, 20), np.float32))
    np.save(diderot.folder / "b.npy", random.random((20, 20, side), np.float32))
    words = ["-n", 1, DIDEROT, command, *["--level=0.5"] * (command == "contour"), "-o", "out.vtp"]
    assert message in mpirun(diderot, *words, "a.npy", ":", *words, "b.npy", status=1).stderr
