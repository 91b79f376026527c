#include "formats/executorch/pte/emit_check.h"

#include <fmt/core.h>

namespace pt2c::pte {
namespace {

/// The runtime has no operator for errors. Only `gelu` logs a text of the program's choice: the
/// name of an approximation that it does not know. A prim operator fails at any text, and is in
/// every build.
void fail(Assembler& out, std::string_view message, const edge::KernelSet& kernels) {
  const std::string_view gelu = edge::kernel_of("aten::gelu")->name;
  const Slot text = out.literal(message);
  if (kernels.has(gelu)) {
    const Slot nothing = out.allocate(DType::Float32, {0}, false);
    out.call_out(gelu, {nothing, text}, {nothing});
  } else {
    out.call("executorch_prim::add.Scalar", {text, text}, {out.add(int64_t{0})});
  }
}

}  // namespace

void emit_check(Assembler& out, Slot condition, const Node& check, Context& context,
                const edge::KernelSet& kernels) {
  const size_t to_failure = out.jump_unless(condition);
  const size_t to_end = out.jump();
  out.land(to_failure);
  Origin frame = check.origin != nullptr ? *check.origin : Origin{"check", {}, {}, {}};
  frame.op = context.keep(fmt::format("check failed: {}", check.args[1].text()));
  out.set_origin(context.keep(frame));
  fail(out, context.keep(fmt::format("[{}]", frame.op)), kernels);
  out.land(to_end);
}

}  // namespace pt2c::pte
