"""Faults that random programs have found, each reduced to a small case."""

import pytest


@pytest.mark.parametrize("lanes", [1, 8])
def test_fused_reduction_keeps_its_term_while_a_later_one_builds_a_sequence(diderot, lanes):
    source = """#version 2.0
        strand S (int i) { output int n = i; update { stabilize; } }
        update { print(sum{ 0.5*Q.n | Q in S.all }, " ", max{ ({1, 2} @ Q.n)[2] | Q in S.all }); }
        create_collection { S(i) | i in 0..11 }"""
    assert diderot.run(source, options=[f"--lanes={lanes}"]).stdout == "33 11"
