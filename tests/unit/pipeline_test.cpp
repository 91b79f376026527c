#include <gtest/gtest.h>

#include <set>

#include "api/conversion.h"
#include "base/output_file.h"
#include "cli/conversion_options.h"
#include "cli/help.h"
#include "formats/registry.h"
#include "ir/text_form.h"

namespace pt2c {
namespace {

constexpr std::string_view kSpelledOutGelu = R"(
input %x: float32[4]
%scaled: float32[4] = aten::mul.Tensor(%x, 0.7071067811865476)
%step: float32[4] = aten::erf(%scaled)
%shifted: float32[4] = aten::add.Tensor(%step, 1)
%half: float32[4] = aten::mul.Tensor(%shifted, 0.5)
%y: float32[4] = aten::mul.Tensor(%half, %x)
output %y
)";

/// All that a format must say. Its file is the graph's text, and it has a kernel for GELU.
Format text_format() {
  static const RuleSet kRules({[](RuleSet& rules) {
    rules.add("aten::gelu", [](Tensor x) { return primitive("text::gelu", {x}, x.type()); });
  }});
  const auto assemble = [](std::span<const NamedProgram> methods, const Pipeline& pipeline) {
    const Lowered lowered =
        pipeline
            .lower(*methods[0].program,
                   {{.title = "Text", .rules = {&kRules}, .walk = {.keeps_primitives = true}}})
            .lowered;
    return Compiled{lowered.findings,
                    [text = print_program(lowered.program)](const std::string& path) {
                      write_whole_file(path, as_bytes(text));
                      return std::vector<WrittenFile>{{path, text.size()}};
                    }};
  };
  return {.name = "text",
          .verdict = "printable",
          .noun = "text",
          .extension = ".txt",
          .rules = []() -> const RuleSet& { return kRules; },
          .weight_formats = [](const ConvertOptions&) { return WeightFormats(); },
          .graph_name = "text",
          .assemble = assemble};
}

TEST(Pipeline, ANewFormatGetsTheFusionsAndTheOptions) {
  const Model model(std::make_shared<Program>(parse_program(kSpelledOutGelu)));
  const std::string path = testing::TempDir() + "pipeline_test.txt";
  ASSERT_TRUE(convert_with(text_format(), {{"", model}}, path, {}).ok());
  EXPECT_NE(InputFile(path).contents().find("text::gelu(%x)"), std::string::npos);
  EXPECT_THROW(convert_with(text_format(), {{"", model}}, path, {.opset = 20}), Error);
}

TEST(Options, OneRowGivesTheHelpAndTheField) {
  const OptionRow rows[] = {
      {"--lanes", "N", "lanes", &ConvertOptions::group_size, "How wide it is"}};
  const cli::Command command{"try", "Tries it", cli::with_lowering_options({}, rows), nullptr};
  const std::string help = cli::command_help(command);
  EXPECT_NE(help.find("--lanes N"), std::string::npos);
  EXPECT_NE(help.find("How wide it is"), std::string::npos);
  cli::Arguments arguments;
  arguments.slot("--lanes") = {"64"};
  EXPECT_EQ(cli::conversion_options(arguments, rows).group_size, 64);
}

TEST(Options, EachThatAFormatTakesHasARow) {
  std::set<std::string_view> flags{"an overload"};
  for (const OptionRow& row : option_table()) {
    EXPECT_TRUE(flags.insert(row.flag).second) << row.flag;
    EXPECT_FALSE(row.is_given({})) << row.flag;
  }
  for (const Format& format : all_formats()) {
    for (const std::string_view option : format.options)
      EXPECT_TRUE(flags.contains(option)) << option;
  }
}

}  // namespace
}  // namespace pt2c
