"""Glyphs, against the geometry that they stand for."""

import diderot as dd
import meshio
import numpy as np
import pytest

in_python = pytest.mark.unsanitized
DOUBLE = {"double": True}


def by_glyph(mesh, values):
    return values.reshape(mesh.point_data["glyph"].max() + 1, -1, *values.shape[1:])


def check_faces(mesh):
    """Each triangle faces the way of its normals, and together they close."""
    corners = mesh.points[mesh.triangles]
    faces = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert (np.einsum("ti,ti->t", faces, mesh.normals[mesh.triangles].sum(axis=1)) > 0).all()
    assert np.allclose(faces.sum(axis=0), 0)
    assert np.allclose(np.linalg.norm(mesh.normals, axis=1), 1)


@in_python
def test_arrows_point_along_their_vectors():
    random = np.random.default_rng(0)
    vectors = np.vstack([np.eye(3), -np.eye(3), [1e-9, 0, -1], random.normal(size=(20, 3))])
    points = random.normal(size=vectors.shape)
    mesh = dd.glyphs(vectors, points, scale=2, options=DOUBLE)
    check_faces(mesh)
    corners = by_glyph(mesh, mesh.points)
    for end in (points, points + 2 * vectors):
        assert np.linalg.norm(corners - end[:, None], axis=2).min(axis=1).max() < 1e-12
    turns = dd.glyph_transforms(vectors, points, scale=2, options=DOUBLE)
    assert np.allclose(turns @ [0, 0, 1, 1], np.c_[points + 2 * vectors, np.ones(len(points))])
    assert np.allclose(np.linalg.det(turns), (2 * np.linalg.norm(vectors, axis=1)) ** 3)


@in_python
def test_ellipsoids_have_the_eigenvalues_as_axes():
    axes = np.linalg.qr(np.random.default_rng(1).normal(size=(4, 3, 3)))[0]
    values = np.array([[3, 2, 1], [2, 2, -1], [-1, -2, 1.5], [-1, -1, -1]])
    tensors = np.einsum("nij,nj,nkj->nik", axes, values, axes)
    skew = np.array([[0, 1, 2], [-1, 0, 3], [-2, -3, 0]])
    mesh = dd.glyphs(tensors + skew, np.zeros((4, 3)), scale=1, options=DOUBLE)
    check_faces(mesh)
    own = np.einsum("nij,npi->npj", axes, by_glyph(mesh, mesh.points))
    assert np.allclose(np.linalg.norm(own / values[:, None], axis=2), 1)
    gradients = np.einsum("nij,npj->npi", axes, own / values[:, None] ** 2)
    assert np.allclose(by_glyph(mesh, mesh.normals), gradients / np.linalg.norm(gradients, axis=2, keepdims=True))


@in_python
def test_values_with_no_size():
    mesh = dd.glyphs([[0, 0], [np.nan, 1], [np.inf, 0]], [[1, 2]] * 3)
    assert (mesh.points == [1, 2, 0]).all()
    assert np.isfinite(mesh.normals).all()
    assert len(dd.glyphs(np.zeros((4, 4, 4, 3))).points) == 0
    assert np.isfinite(dd.glyphs([np.diag([1, 0, 0])], [[0, 0, 0]]).normals).all()
    with pytest.raises(dd.Error, match=r"\(2\), \(2, 3\) or \(2, 3, 3\)"):
        dd.glyphs(np.ones((2, 2)), np.ones((2, 3)))


@in_python
def test_images_and_fields_give_glyphs_in_world_space():
    affine = np.array([[0, 2, 0, 5], [-1, 0, 0, 1], [0, 0, 3, 0], [0, 0, 0, 1.0]])
    world = np.moveaxis(np.indices((12, 13, 14)), 0, -1) @ affine[:3, :3].T + affine[:3, 3]
    turns = dd.glyph_transforms(dd.Image(world, affine), step=4, scale=1)
    assert np.allclose(turns[:, :3, 3], world[1::4, ::4, ::4].reshape(-1, 3))
    assert np.allclose(turns[:, :3, 2], turns[:, :3, 3], atol=1e-5)
    slope = dd.derive("∇F", F=dd.field(dd.Image(world @ [1, -2, 0.5], affine)))
    assert np.allclose(dd.glyph_transforms(slope, step=7, scale=1)[:, :3, 2], [1, -2, 0.5], atol=1e-4)


@pytest.mark.parametrize(("expression", "reach"), [("∇F", [4, 0, 0]), ("∇⊗∇(F*F)", [16, 0, 0]), ("0*F + 1", [2, 2, 2])])
def test_command(diderot, expression, reach):
    diderot.image("ramp.nrrd", 2.0 * np.indices((9, 9, 9))[0])
    diderot.command("glyphs", "ramp.nrrd", "--field", expression, "--step", 9, "--scale", 2, "-o", "one.ply")
    assert np.allclose(meshio.read(diderot.folder / "one.ply").points.max(axis=0) - 4, reach, atol=0.6)


def test_command_takes_tables(diderot):
    np.savetxt(diderot.folder / "points.txt", [[0, 0, 0], [5, 0, 0]])
    np.savetxt(diderot.folder / "vectors.txt", [[0, 0, 2], [0, 0, -4]])
    diderot.command("glyphs", "vectors.txt", "--at", "points.txt", "--scale", 1)
    heights = meshio.read(diderot.folder / "glyphs.ply").points[:, 2]
    assert (heights.min(), heights.max()) == (-4, 2)


@pytest.mark.parametrize(
    ("kind", "components"),
    [("3D-matrix", [3, 0, 0, 0, 2, 0, 0, 0, 1]), ("3D-masked-symmetric-matrix", [1, 3, 0, 0, 2, 0, 1])],
)
def test_command_takes_the_matrices_of_a_file(diderot, kind, components):
    header = f"NRRD0004\ntype: float\ndimension: 4\nsizes: {len(components)} 1 1 1\nkinds: {kind} space space space\n"
    header += "space dimension: 3\nspace directions: none (1,0,0) (0,1,0) (0,0,1)\nspace origin: (0,0,0)\n"
    diderot.write(f"{header}encoding: ascii\n\n{' '.join(map(str, components))}\n", "one.nrrd")
    diderot.command("glyphs", "one.nrrd", "--scale", 1)
    assert np.allclose(meshio.read(diderot.folder / "glyphs.ply").points.max(axis=0), [3, 2, 1], rtol=0.05)
