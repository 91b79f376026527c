#pragma once

// What a back end is to the rest of pt2c. To add one, write a folder here that defines a Backend or
// an Npu, and give it a row in registry.cpp.

#include <memory>
#include <optional>
#include <span>

#include "formats/settings.h"
#include "partition/delegation.h"
#include "partition/npu.h"
#include "passes/quantize_weights.h"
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
  /// Its report has the losses once `write` has run. Null if nothing was to be quantised.
  std::shared_ptr<const WeightQuantizer> quantizer = {};
  /// Empty if the runtime plans the memory.
  std::function<MemoryChart()> memory = {};
};

/// A library or a processor that runs the parts of a back end's program that it has kernels for.
struct DelegateBackend {
  /// For `--target`, and for `--delegate` if the back end takes that.
  std::string_view name;
  const Target& (*target)();
  /// The nodes from `excluded` stay outside.
  Delegated (*lower)(const Program& source, const Settings&, const Origins& excluded,
                     std::vector<Attempt>*);
};

struct NamedProgram {
  std::string name;
  const Program* program;
};

struct Backend {
  /// For `--target`.
  std::string_view name;
  /// Completes "the model is".
  std::string_view verdict;
  /// Completes "this option is for".
  std::string_view format;
  std::string_view extension;
  /// Whether the inputs and outputs of its files have names.
  bool has_names = true;
  /// Those that it takes, beyond the ones that every back end does.
  std::vector<std::string_view> options;
  /// For `--runtime`. Empty if it has none.
  std::string_view runtime = {};
  const RuleSet& (*rules)();
  std::vector<DelegateBackend> delegates = {};

  /// Throws an Error if a setting is out of range. Appends each rule that it tries to the attempts,
  /// if they are given.
  Compiled (*compile)(const Program& source, const Settings&, std::vector<Attempt>*);
  /// Null if its files hold one model each.
  Compiled (*compile_methods)(std::span<const NamedProgram>, const Settings&) = nullptr;
  /// The name of its graph for `inspect --target`, and that graph.
  std::string_view graph_name;
  Lowered (*lower)(const Program& source, const Settings&);
  /// The files that it would write beside `path`. Throws an Error if the settings allow no file.
  std::vector<std::string> (*side_files)(const std::string& path, const Settings&) = nullptr;
  /// Reads the file that `--kernels` names.
  std::vector<std::string> (*parse_kernels)(std::string_view text, std::string_view path) = nullptr;

  bool takes(std::string_view option) const;
};

/// The first is the default.
std::span<const Backend> all_backends();
/// Sorted by name.
std::span<const npu::Npu> all_npus();

/// The one whose extension `path` has. Throws an Error that lists them if there is none.
const Backend& backend_for_file(const std::string& path);
/// The first that takes this option.
const Backend& backend_taking(std::string_view option);
/// Throws an Error if one of `settings` is only for other back ends.
void require_applicable(const Settings& settings, const Backend& backend);
/// As that, for `--runtime` alone.
void require_own_runtime(const Settings& settings, const Backend& backend);

/// `target` with the settings that every back end takes.
Target with_settings(Target target, const Settings& settings);
struct SharedBuffers {
  /// Of the buffers that one method mutates and another has too.
  std::set<std::string_view> names;
  /// An error, unless the user has asked for that.
  std::vector<Finding> findings;
};
SharedBuffers shared_buffers(std::span<const NamedProgram> methods, const Settings& settings);

/// Empty if nothing is to be quantised. Throws an Error if the settings do not go together.
std::optional<QuantizeOptions> quantize_options(const Settings& settings);
/// The name under which an output tells that its weights are quantised, and to what.
inline constexpr std::string_view kQuantizedMark = "pt2c.quantized";
std::string_view name_of(WeightType type);

}  // namespace pt2c
