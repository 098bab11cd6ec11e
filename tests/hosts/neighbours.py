"""Shares a process with another LLVM. Usage: neighbours.py NAME before|after, for when that one is first used."""

import ctypes
import os
import sys

SOURCE = """#version 2.0
strand S(int i) { output int n = %d*i; update { stabilize; } }
create_array { S(i) | i in 0..99 }"""


def engine(factor):
    import diderot

    assert diderot.compile(SOURCE % factor, cache="off").run()["n"].tolist() == [factor * i for i in range(100)]


def function(library, name, result=ctypes.c_void_p):
    """With every argument as wide as a pointer."""
    found = getattr(library, name)
    found.restype = result
    return lambda *values: found(*(ctypes.c_void_p(v) if isinstance(v, int) else v for v in values))


def shared_llvm(factor):
    """Of our own version, so that all its symbols have twins in the engine. It compiles and runs `factor * x`."""
    llvm = ctypes.CDLL(os.environ["SHARED_LLVM"], ctypes.RTLD_GLOBAL)
    target = {"x86_64": "X86", "aarch64": "AArch64"}[os.uname().machine]
    for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter"):
        getattr(llvm, f"LLVMInitialize{target}{part}")()
    text = b"define i64 @f(i64 %%x) { %%y = mul i64 %%x, %d ret i64 %%y }" % factor
    buffer = function(llvm, "LLVMCreateMemoryBufferWithMemoryRangeCopy")(text, len(text), b"f")
    module, jit, error = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.byref(ctypes.c_char_p())
    context = function(llvm, "LLVMContextCreate")()
    assert not function(llvm, "LLVMParseIRInContext", ctypes.c_int)(context, buffer, ctypes.byref(module), error)
    assert not function(llvm, "LLVMCreateJITCompilerForModule", ctypes.c_int)(ctypes.byref(jit), module, 2, error)
    assert ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(function(llvm, "LLVMGetFunctionAddress")(jit, b"f"))(7) == (
        7 * factor
    )


def numba(factor):
    import numba

    assert numba.njit(lambda x: factor * x)(7) == 7 * factor


def llvmpipe(factor):
    """Draws a point of that red with no display, for which Mesa compiles its shaders."""
    os.environ.update(EGL_PLATFORM="surfaceless", GALLIUM_DRIVER="llvmpipe", MESA_SHADER_CACHE_DISABLE="true")
    os.environ.update(LIBGL_ALWAYS_SOFTWARE="true")
    egl, gl = ctypes.CDLL("libEGL.so.1", ctypes.RTLD_GLOBAL), ctypes.CDLL("libGL.so.1", ctypes.RTLD_GLOBAL)
    surface_type, renderable_type, red_size, width, height, end = 0x3033, 0x3040, 0x3024, 0x3057, 0x3056, 0x3038
    opengl, renderer, rgba, unsigned_byte, points = 0x30A2, 0x1F01, 0x1908, 0x1401, 0
    display, config = function(egl, "eglGetDisplay")(0), ctypes.c_void_p()
    assert function(egl, "eglInitialize", ctypes.c_int)(display, 0, 0)
    wanted = (ctypes.c_int * 7)(surface_type, 1, renderable_type, 8, red_size, 8, end)
    function(egl, "eglChooseConfig")(display, wanted, ctypes.byref(config), 1, ctypes.byref(ctypes.c_int()))
    egl.eglBindAPI(opengl)
    surface = function(egl, "eglCreatePbufferSurface")(display, config, (ctypes.c_int * 5)(width, 1, height, 1, end))
    context = function(egl, "eglCreateContext")(display, config, 0, 0)
    assert function(egl, "eglMakeCurrent", ctypes.c_int)(display, surface, surface, context)
    assert b"llvmpipe" in function(gl, "glGetString", ctypes.c_char_p)(renderer)
    gl.glBegin(points)
    gl.glColor3ub(factor, 0, 0)
    gl.glVertex2i(0, 0)
    gl.glEnd()
    pixel = (ctypes.c_uint8 * 4)()
    gl.glReadPixels(0, 0, 1, 1, rgba, unsigned_byte, pixel)
    assert pixel[0] == factor


def opencl(factor):
    """Builds a kernel from source with the driver that OCL_ICD_VENDORS names, and runs it."""
    cl = ctypes.CDLL("libOpenCL.so.1", ctypes.RTLD_GLOBAL)
    platform, device, result = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_int()
    assert not function(cl, "clGetPlatformIDs", ctypes.c_int)(1, ctypes.byref(platform), 0)
    assert not function(cl, "clGetDeviceIDs", ctypes.c_int)(platform, 0xFFFFFFFF, 1, ctypes.byref(device), 0)
    context = function(cl, "clCreateContext")(0, 1, ctypes.byref(device), 0, 0, 0)
    source = ctypes.c_char_p(b"kernel void f(global int *out) { *out = 7 * %d; }" % factor)
    program = function(cl, "clCreateProgramWithSource")(context, 1, ctypes.byref(source), 0, 0)
    assert not function(cl, "clBuildProgram", ctypes.c_int)(program, 0, 0, 0, 0, 0)
    kernel, queue = function(cl, "clCreateKernel")(program, b"f", 0), function(cl, "clCreateCommandQueue")
    queue, buffer = queue(context, device, 0, 0), ctypes.c_void_p(function(cl, "clCreateBuffer")(context, 1, 4, 0, 0))
    function(cl, "clSetKernelArg")(kernel, 0, 8, ctypes.byref(buffer))
    function(cl, "clEnqueueNDRangeKernel")(queue, kernel, 1, 0, ctypes.byref(ctypes.c_size_t(1)), 0, 0, 0, 0)
    function(cl, "clEnqueueReadBuffer")(queue, buffer, 1, 0, 4, ctypes.byref(result), 0, 0, 0)
    assert result.value == 7 * factor


def load_engine_globally(factor):
    ctypes.CDLL(os.environ["ENGINE"], ctypes.RTLD_GLOBAL)
    engine(factor)


turns = [{"shared": shared_llvm, "numba": numba, "llvmpipe": llvmpipe, "opencl": opencl}[sys.argv[1]]]
turns.insert(sys.argv[2] == "before", load_engine_globally)
for number, turn in enumerate(2 * turns):
    turn(3 + number)
