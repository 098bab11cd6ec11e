"""Faults that whole programs and their build scripts brought to light."""


def test_an_identity_measurement_frame_gives_no_warning(diderot):
    (diderot.folder / "flow.nrrd").write_text(
        "NRRD0005\ntype: float\ndimension: 3\nsizes: 2 2 2\nkinds: 2-vector space space\nspace dimension: 2\n"
        "space directions: none (1,0) (0,1)\nmeasurement frame: (1,0) (0,1)\nencoding: ascii\n\n3 4 3 4 3 4 3 4\n"
    )
    result = diderot.run("""#version 2.0
        field#0(2)[2] V = tent ⊛ load_image("flow.nrrd");
        strand S(int i) { output vec2 v = V([0.5, 0.5]); update { stabilize; } }
        create_array { S(i) | i in 0..0 }""")
    assert result.output("v").tolist() == [[3, 4]]
    assert result.stderr == ""
