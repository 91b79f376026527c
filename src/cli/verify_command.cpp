// `verify` needs PyTorch, so the Python package does the work: see python/pt2c/_verify.

#include "cli/python.h"

namespace pt2c::cli {
namespace {

Exit run_verify(const Arguments& arguments, Console& /*console*/) {
  hand_over_to_python("pt2c._verify", "verify", verify_command(), arguments);
}

}  // namespace

Command verify_command() {
  return {"verify", "Compare a converted model, in its runtime, with the original in PyTorch",
          with_model_options({
              {"OUT", "FILE", "The file that was made from MODEL", Option::Use::Required},
              {"--inputs", "FILE",
               "In place of the archive's example inputs: an .npz file, or one from torch.save",
               Option::Use::Repeated},
              {"--tolerance", "SHARE",
               "The error allowed, as a share of an output's largest magnitude (default: 1e-3; "
               "2e-2 with float16, 5e-2 with bfloat16)"},
              {"--max-loss", "X",
               "For a quantised model: the error allowed, as a share of an output's standard "
               "deviation (default: 0.5; 0.15 if PyTorch runs it quantised too)"},
              {"--import", "MODULE", "Import this first, for custom operators or types",
               Option::Use::Repeated},
              {"--method", "NAME", "Which of OUT's methods was made from MODEL (default: forward)"},
              {"--on",
               "DEVICE",
               "Run it on this device, in float16 where that computes so, and tell what stayed on "
               "the CPU",
               Option::Use::Optional,
               {"gpu", "npu"}},
              {"--trust", "", "Have PyTorch load the archive as it is, which can run code from it"},
          }),
          run_verify};
}

}  // namespace pt2c::cli
