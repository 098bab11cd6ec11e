"""Reductions over strands share a pass where they can, and prints keep their order."""

STRANDS = """#version 2.0
int n = 1;
strand S(int i) {{ output int age = i % 2; update {{ stabilize; }} }}
update {{ {} }}
create_collection {{ S(i) | i in 0..11 }}
"""


def passes(diderot, block):
    return diderot.command("emit", "scalar", diderot.write(STRANDS.format(block))).stdout.count("service reduce")


def test_independent_reductions_share_a_pass(diderot):
    assert passes(diderot, "print(sum{ q.age | q in S.all }); print(max{ q.age + n | q in S.all });") == 1


def test_a_reduction_waits_for_a_result_that_it_uses(diderot):
    block = "n = sum{ q.age | q in S.all }; print(max{ q.age + n | q in S.all });"
    assert passes(diderot, block) == 2
    assert diderot.run(STRANDS.format(block)).stdout == "7"


def test_a_service_in_one_term_leaves_the_others_alone(diderot):
    block = 'print(sum{ 0.5 | q in S.all }, " ", sum{ ({3, 4} @ n)[q.age] | q in S.all });'
    assert diderot.run(STRANDS.format(block)).stdout == "6 42"


def test_prints_come_by_step_across_long_runs(diderot):
    source = """#version 1.0
    strand S(int row, int col) {
        output int steps = 0;
        update {
            steps += 1;
            if (steps % (700 + 50*col) == 0) print(steps, " ", 9*row + col, "\\n");
            if (steps == 9000) stabilize;
        }
    }
    initially [ S(row, col) | row in 0..4, col in 0..8 ];
    """
    lines = [(step, n) for step in range(1, 9001) for n in range(45) if step % (700 + 50 * (n % 9)) == 0]
    assert diderot.run(source, options=["--threads=3"]).stdout == "".join(f"{step} {n}\n" for step, n in lines)
