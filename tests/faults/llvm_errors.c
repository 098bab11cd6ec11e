/* Code that LLVM gives up on is an error, and the next module is generated as usual. */
#include "../unit/check.h"
#include "llvm-backend/generation.h"
#include "llvm-backend/rescue.h"
#include "llvm-backend/target.h"

/* A function that calls `callee`, which may have that attribute. */
static diderot_status generate_call(const char *callee, const char *attribute)
{
    Target host;
    CHECK(!target_find(NULL, &host));
    LLVMContextRef llvm = llvm_context_new();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("test", llvm);
    LLVMTypeRef type = LLVMFunctionType(LLVMInt32TypeInContext(llvm), NULL, 0, false);
    LLVMValueRef called = LLVMAddFunction(module, callee, type);
    LLVMAddTargetDependentFunctionAttr(called, attribute, "");
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(llvm);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(llvm, LLVMAddFunction(module, "f", type), ""));
    LLVMBuildRet(builder, LLVMBuildCall2(builder, type, called, NULL, 0, ""));
    LLVMDisposeBuilder(builder);
    Generation generation = {llvm, {module}, {target_machine(&host, LLVMCodeGenLevelDefault)}};
    const diderot_status status = generation_run(&generation, LLVMObjectFile);
    CHECK(status || LLVMGetBufferSize(generation.outputs[0]) > 0);
    generation_free(&generation);
    return status;
}

int main(void)
{
    CHECK(generate_call("llvm.nvvm.read.ptx.sreg.tid.x", "none") == DIDEROT_ERR_COMPILE); /* a fatal error */
    CHECK_CONTAINS(error_message(), "Cannot select");
    CHECK(generate_call("forbidden", "dontcall-error") == DIDEROT_ERR_COMPILE); /* a diagnostic */
    CHECK_CONTAINS(error_message(), "forbidden");
    CHECK(generate_call("ordinary", "none") == DIDEROT_OK);
}
