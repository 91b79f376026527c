#include "pt2c/model.h"

#include <algorithm>
#include <map>

#include "api/checkpoint.h"
#include "base/platform/platform.h"
#include "ir/text_form.h"
#include "ir/tied_weights.h"
#include "pt2/importer.h"

namespace pt2c {
namespace {

AbsentWeights weights_in(const std::string& checkpoint) {
  return checkpoint.empty() ? AbsentWeights() : open_checkpoint(checkpoint);
}

Model import_model(const std::shared_ptr<const InputFile>& file, const std::string& program,
                   const std::string& checkpoint) {
  return Model(std::make_shared<Program>(import_program(file, program, weights_in(checkpoint))));
}

void count_weights(const Program& program, Summary& summary) {
  for (const StoredWeight& weight : stored_weights(program)) {
    if (weight.tied_to != nullptr) continue;
    Summary::Weights& total =
        weight.input->role == Input::Role::Parameter ? summary.parameters : summary.buffers;
    ++total.tensors;
    total.elements += static_cast<uint64_t>(weight.constant->numel());
    total.bytes += weight.constant->byte_size();
  }
}

std::vector<Summary::OperatorCount> count_operators(const Graph& graph) {
  std::map<std::string_view, uint64_t> counts;
  graph.for_each_node([&](const Node& node) { ++counts[node.op->name]; });
  std::vector<Summary::OperatorCount> operators;
  operators.reserve(counts.size());
  for (const auto& [op, count] : counts) operators.push_back({std::string(op), count});
  std::stable_sort(operators.begin(), operators.end(),
                   [](const auto& a, const auto& b) { return a.count > b.count; });
  return operators;
}

}  // namespace

Model Model::open(const std::string& path, const std::string& program,
                  const std::string& checkpoint) {
  if (std::error_code missing; std::filesystem::is_directory(platform::path_of(path), missing))
    return Model(std::make_shared<Program>(import_folder(path, program, weights_in(checkpoint))));
  return import_model(std::make_shared<InputFile>(path), program, checkpoint);
}

Model Model::from_bytes(std::string archive, const std::string& program,
                        const std::string& checkpoint) {
  return import_model(std::make_shared<InputFile>("the archive", std::move(archive)), program,
                      checkpoint);
}

Summary Model::summary() const {
  const Graph& graph = program_->graph;
  Summary summary;
  summary.torch_version = program_->torch_version;
  for (const Input& input : program_->inputs) {
    if (!input.is_weight())
      summary.inputs.push_back({std::string(input.name), type_text(input.value, graph), ""});
  }
  for (size_t i = 0; i < program_->outputs.size(); ++i) {
    const Output& output = program_->outputs[i];
    summary.outputs.push_back(
        {std::string(output.name), type_text(graph.main().outputs[i], graph),
         std::string(output.updates ? program_->inputs[*output.updates].name : "")});
  }
  for (const Atom* symbol : input_symbols(*program_)) {
    const Interval range = symbol->range;
    summary.dimensions.push_back(
        {symbol->name, symbol->place, range.min,
         range.max == Interval::kUnbounded ? std::nullopt : std::optional(range.max)});
  }
  count_weights(*program_, summary);
  summary.operators = count_operators(graph);
  return summary;
}

std::string Model::graph_text() const { return print_program(*program_, /*with_locations=*/true); }

}  // namespace pt2c
