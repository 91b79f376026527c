#pragma once

// What a format is to the rest of pt2c. To add one, write a folder in formats/ that defines a
// Format, and give it a row in formats/registry.cpp.

#include "pipeline/pipeline.h"
#include "pt2c/error.h"

namespace pt2c {

/// Where and when a program that plans its memory keeps each tensor.
struct MemoryChart {
  struct Step {
    std::string_view name;
    const Origin* origin = nullptr;
  };
  struct Block {
    Type type;
    uint64_t offset = 0;
    uint64_t bytes = 0;
    /// The steps, from 1, at which it is alive.
    size_t first = 0;
    size_t last = 0;
  };

  std::vector<Step> steps;
  std::vector<Block> blocks;
};

/// All that `convert` decides before it writes. It refers to the source's context.
struct Compiled {
  std::vector<Finding> findings;
  // What follows counts only if no finding is an error.

  std::function<std::vector<WrittenFile>(const std::string& path)> write = {};
  uint64_t node_count = 0;
  int opset = 0;
  RuntimeRelease oldest_runtime = {};
  std::optional<RuntimeNeeds> needs = {};
  std::optional<DelegatedShare> share = {};
  /// Where the work of the delegate or the device went. Empty without one.
  std::vector<Placement> placements = {};
  /// Its report has the losses once `write` has run. Null if nothing was to be quantised.
  std::shared_ptr<const WeightQuantizer> quantizer = {};
  /// Empty if the runtime plans the memory.
  std::function<MemoryChart()> memory = {};
};

/// A library or a processor that runs the parts of a format's program that it has kernels for.
struct Device {
  /// For `--target`.
  std::string_view name;
  /// As messages call it.
  std::string_view title;
  const RuleSet& (*rules)();
  /// For `--device`. Empty if that does not select it.
  std::string_view kind = {};
  /// Adds its own rules and passes to the format's.
  void (*adapt)(Recipe&) = nullptr;
  /// Judges the lowered program. Null for a delegate, which the file names and `--delegate`
  /// selects.
  Delegation (*place)(const Program& lowered, const Origins& excluded) = nullptr;
  /// Whether a CPU runs what it does not take.
  bool has_fallback = true;

  bool is_delegate() const { return place == nullptr; }
};

struct Format {
  /// For `--target`.
  std::string_view name;
  /// Completes "the model is".
  std::string_view verdict;
  /// Completes "this option is for".
  std::string_view noun;
  std::string_view extension;
  /// Whether the inputs and outputs of its files have names.
  bool has_names = true;
  /// That of a lone model. Empty if its files hold one model each.
  std::string_view method_name = {};
  /// Those that it takes, beyond the ones that every format does.
  std::vector<std::string_view> options = {};
  /// For `--runtime`. Empty if it has none.
  std::string_view runtime = {};
  const RuleSet& (*rules)();
  WeightFormats (*weight_formats)(const ConvertOptions&);
  std::vector<Device> devices = {};
  /// For `--version`: the title and the name of each of its files in data/.
  std::vector<std::pair<std::string_view, std::string_view>> tables = {};
  /// For `inspect --target`.
  std::string_view graph_name;

  /// Has the pipeline lower one method, for `partition`.
  Delegated (*lower)(const Program& source, const Pipeline&) = nullptr;
  /// Has the pipeline lower each method, and plans the file. Throws an Error if an option is out of
  /// range.
  Compiled (*assemble)(std::span<const NamedProgram> methods, const Pipeline&);
  /// The files that it would write beside `path`. Throws an Error if the options allow no file.
  std::vector<std::string> (*side_files)(const std::string& path, const ConvertOptions&) = nullptr;
  /// Reads the file that `--kernels` names.
  std::vector<std::string> (*parse_kernels)(std::string_view text, std::string_view path) = nullptr;

  bool takes(std::string_view option) const;
};

/// All of a conversion but the write. Every command goes through this, so they cannot disagree.
Compiled compile(const Format& format, std::vector<NamedProgram> methods,
                 const ConvertOptions& options, Inquiry inquiry = {});

/// The one that `--device` selects, or null. Throws an Error if the format has none of that kind.
const Device* chosen_device(const Format& format, const ConvertOptions& options);
/// `options`, with `device` selected if that takes one.
ConvertOptions options_for(const Device& device, ConvertOptions options);

using Marks = std::vector<std::pair<std::string, std::string>>;
/// What an output says of the options, for `verify`.
Marks option_marks(const Program& source, const ConvertOptions& options);

}  // namespace pt2c
