/* libtiff, loaded when the first TIFF file is read: with its codecs it would add a millisecond or more to the start of
 * every process. */
#pragma once

#include <tiffio.h>

#include "base/error.h"

// clang-format off
#define TIFF_FUNCTIONS(X)                                                                                              \
    X(OpenOptionsAlloc) X(OpenOptionsFree) X(OpenOptionsSetErrorHandlerExtR) X(OpenOptionsSetWarningHandlerExtR)       \
    X(ClientOpenExt) X(Close) X(GetField) X(GetFieldDefaulted) X(SetField) X(ReadDirectory) X(SetDirectory)            \
    X(LastDirectory) X(IsTiled) X(ReadEncodedStrip) X(ReadEncodedTile) X(ComputeStrip) X(ComputeTile)            \
    X(OpenOptionsSetMaxSingleMemAlloc)
// clang-format on

typedef struct {
#define TIFF_MEMBER(name) __typeof__(TIFF##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    TIFF_FUNCTIONS(TIFF_MEMBER)
#undef TIFF_MEMBER
} TiffLibrary;

diderot_status tiff_library_get(const TiffLibrary **library);
