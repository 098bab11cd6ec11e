"""Uses a device as a host would. test_devices.py runs it in a process of its own, and reads what is sent where."""

import ctypes
import os
import signal
import sys
import threading
import time
from pathlib import Path

import diderot
import numpy as np

SOURCE = """#version 2.0
input image(2)[2] flow;
input int steps = 1;
field#0(2)[2] F = tent ⊛ clamp(flow);
strand S(int x, int y) {
  output vec2 total = [0, 0];
  int n = 0;
  update { total += F([x, y]); n += 1; if (n == steps) { stabilize; } }
}
create_array { S(x, y) | x in 0..99, y in 0..59 }"""


def handlers():
    """As the C library has them, since Python would not notice a change."""
    found = {}
    for number in sorted(signal.valid_signals()):
        action = (ctypes.c_size_t * 32)()
        ctypes.CDLL(None).sigaction(int(number), None, action)
        found[number] = action[0]
    return found, signal.pthread_sigmask(signal.SIG_BLOCK, []), os.sched_getaffinity(0)


def message_of(action):
    try:
        action()
    except diderot.Error as error:
        return str(error)
    return ""


def install_handler_while_driver_starts():
    """Signals wait on the main thread meanwhile, for longer than when it only starts a thread."""
    looks = 0
    while looks < 10:
        time.sleep(0.001)
        looks = 0 if "SigBlk:\t0000000000000000" in Path("/proc/self/status").read_text() else looks + 1
    libc = ctypes.CDLL(None)
    libc.signal(signal.SIGWINCH, libc.getpid)  # any harmless function will do
    before[0][signal.SIGWINCH] = ctypes.cast(libc.getpid, ctypes.c_void_p).value


before = handlers()
installer = threading.Thread(target=install_handler_while_driver_starts, daemon=True)
installer.start()
# Its components are far apart, and one axis runs backwards.
flow = np.moveaxis(np.arange(12000, dtype=np.float32).reshape(2, 100, 60) % 97, 0, -1)[::-1]
world = diderot.compile(SOURCE).world(device=sys.argv[1])
world["flow"], world["steps"] = flow, 700
world.start()
world.run(steps=300)
assert np.array_equal(world.output("total"), 300 * flow)
world.run()
assert np.array_equal(world.output("total"), 700 * flow)
assert world.stats["device"].startswith("opencl:")
assert not installer.is_alive()
assert handlers() == before

print("step: started again", file=sys.stderr)
world["steps"] = 2000
world.start()
assert "cancelled" in message_of(lambda: world.run(progress=lambda fraction: world.cancel()))
assert world.active_count
world.run()
assert np.array_equal(world.output("total"), 2000 * flow)

print("step: a new image", file=sys.stderr)
flow += 1
world["flow"], world["steps"] = flow, 2
world.start()
world.run()
assert np.array_equal(world.output("total"), 2 * flow)

child = os.fork()
if not child:
    os._exit(0 if "forked" in message_of(world.start) else 1)
assert os.waitpid(child, 0)[1] == 0

EXTERN = """#version 2.0
extern function real ask(real x);
strand S(int i) { output real v = 0; update { v = ask(i); stabilize; } }
create_array { S(i) | i in 0..9 }"""
calling = diderot.compile(EXTERN).world(device=sys.argv[1])
calling["ask"] = lambda x: x
assert "cannot call the extern function 'ask'" in message_of(calling.start)
print("step: done", file=sys.stderr)
