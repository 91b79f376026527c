// `export` needs PyTorch, so the Python package does the work: see python/pt2c/_pretrained.

#include "base/platform/platform.h"
#include "cli/conversion_options.h"
#include "cli/interface_options.h"
#include "cli/python.h"

namespace pt2c::cli {
namespace {

Exit run_export(const Arguments& arguments, Console& /*console*/) {
  conversion_options(arguments);  // Finds a wrong value before PyTorch is imported.
  hand_over_to_python("pt2c._pretrained", "export", export_command(), arguments,
                      {"--pt2c=" + platform::own_program()});
}

}  // namespace

Command export_command() {
  return {"export", "Write a pretrained model of transformers, sentence-transformers or timm",
          with_conversion_options(with_renaming_options({
              {"MODEL", "NAME", "Its name on the Hugging Face hub, or its folder",
               Option::Use::Required},
              {"-o,--output", "FILE",
               "Its extension names the format. The tokenizer and the like go beside it",
               Option::Use::Required},
              {"--context", "N",
               "The most tokens that the model takes (default: its own limit, up to 2048)"},
              {"--verify", "", "Load the real model too, and compare the result with it"},
              {"--trust-remote-code", "", "Run the Python code in the model's repository"},
              fix_dim_option(),
          })),
          run_export};
}

}  // namespace pt2c::cli
