#include "python/records.h"

#include "api/unsupported_kinds.h"
#include "diag/registry.h"

namespace pt2c::python {
namespace {

namespace nb = nanobind;

/// Collects the fields of one of the Python classes.
class Record {
 public:
  explicit Record(const char* type) : type_(type) {}

  template <typename T>
  Record& with(const char* name, const T& value);
  nb::object make() const { return nb::module_::import_("pt2c.results").attr(type_)(**fields_); }

 private:
  const char* type_;
  nb::dict fields_;
};

using python::to_python;

nb::object to_python(const nb::object& made) { return made; }

template <typename T>
requires std::is_arithmetic_v<T> nb::object to_python(T number) { return nb::cast(number); }

nb::object to_python(const Diagnostic& diagnostic) {
  return Record("Diagnostic")
      .with("code", diagnostic.code)
      .with("severity", std::string(name_of(diagnostic.severity)))
      .with("target", diagnostic.target)
      .with("message", diagnostic.message)
      .with("op", diagnostic.op)
      .with("nodes", diagnostic.nodes)
      .with("locations", diagnostic.locations)
      .with("notes", diagnostic.notes)
      .with("help", diagnostic.help)
      .with("text", to_text({diagnostic}))
      .make();
}

nb::object to_python(const UnsupportedOperator& each) {
  return Record("UnsupportedOperator")
      .with("op", each.op)
      .with("kind", std::string(name_of(each.kind)))
      .with("node_count", each.node_count)
      .make();
}

nb::object to_python(const WeightLoss& loss) {
  return Record("WeightLoss")
      .with("name", loss.name)
      .with("bits", loss.bits)
      .with("error", loss.error)
      .make();
}

nb::object to_python(const FloatLayer& layer) {
  return Record("FloatLayer")
      .with("name", layer.name)
      .with("reason", layer.reason)
      .with("bytes", layer.bytes)
      .make();
}

nb::object to_python(const OutputLoss& output) {
  return Record("OutputLoss")
      .with("name", output.name)
      .with("loss", output.loss)
      .with("signal_to_noise", output.signal_to_noise)
      .with("cosine", output.cosine)
      .with("top1_agreement", output.top1_agreement)
      .with("kl_divergence", output.kl_divergence)
      .make();
}

nb::object to_python(const Calibration& calibration) {
  return Record("Calibration")
      .with("samples", calibration.samples)
      .with("used", calibration.used)
      .with("held_out", calibration.held_out)
      .with("outputs", calibration.outputs)
      .make();
}

nb::object to_python(const QuantizedWeights& weights) {
  return Record("QuantizedWeights")
      .with("bytes_before", weights.bytes_before)
      .with("bytes_after", weights.bytes_after)
      .with("losses", weights.losses)
      .with("left_in_float", weights.left_in_float)
      .with("calibration", weights.calibration)
      .make();
}

nb::object to_python(const WrittenFile& file) {
  const nb::object path =
      nb::module_::import_("os").attr("fsdecode")(nb::bytes(file.path.data(), file.path.size()));
  return Record("WrittenFile").with("path", path).with("bytes", file.bytes).make();
}

nb::object to_python(const RuntimeNeeds& needs) {
  return Record("RuntimeNeeds")
      .with("kernels", needs.kernels)
      .with("arena_bytes", needs.arena_bytes)
      .with("arena_lower_bound", needs.arena_lower_bound)
      .with("delegates", needs.delegates)
      .make();
}

nb::object to_python(const DelegatedShare& share) {
  return Record("DelegatedShare")
      .with("delegate", share.delegate)
      .with("partitions", share.partitions)
      .with("macs", share.macs)
      .with("delegated_macs", share.delegated_macs)
      .make();
}

nb::object to_python(const Summary::Port& port) {
  return Record("Port")
      .with("name", port.name)
      .with("type", port.type)
      .with("updates", port.updates)
      .make();
}

nb::object to_python(const Summary::Dimension& dimension) {
  return Record("Dimension")
      .with("symbol", dimension.symbol)
      .with("place", dimension.place)
      .with("min", dimension.min)
      .with("max", dimension.max)
      .make();
}

nb::object to_python(const Summary::Weights& weights) {
  return Record("Weights")
      .with("tensors", weights.tensors)
      .with("elements", weights.elements)
      .with("bytes", weights.bytes)
      .make();
}

nb::object to_python(const PartitionResult::Partition& partition) {
  return Record("Partition")
      .with("id", partition.id)
      .with("nodes", partition.nodes)
      .with("input_bytes", partition.input_bytes)
      .with("output_bytes", partition.output_bytes)
      .with("macs", partition.macs)
      .make();
}

nb::object to_python(const PartitionResult::Node& node) {
  return Record("PlacedNode")
      .with("name", node.name)
      .with("op", node.op)
      .with("partition", node.partition)
      .with("is_qdq", node.is_qdq)
      .with("no_op", node.no_op)
      .with("requantizes", node.requantizes)
      .with("reason", node.reason)
      .with("help", node.help)
      .with("macs", node.macs)
      .with("location", node.location)
      .make();
}

nb::object to_python(const PartitionResult::Totals& totals) {
  return Record("PartitionTotals")
      .with("nodes", totals.nodes)
      .with("npu_nodes", totals.npu_nodes)
      .with("macs", totals.macs)
      .with("npu_macs", totals.npu_macs)
      .make();
}

template <typename T>
nb::object to_python(const std::optional<T>& value) {
  return value ? to_python(*value) : nb::none();
}

template <typename T>
nb::object to_python(const std::vector<T>& items) {
  nb::list list;
  for (const T& item : items) list.append(to_python(item));
  return nb::tuple(list);
}

template <typename T>
Record& Record::with(const char* name, const T& value) {
  fields_[name] = to_python(value);
  return *this;
}

}  // namespace

nb::object to_python(const std::string& text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace");
}

nb::object to_python(const Location& location) {
  return Record("Location")
      .with("file", location.file)
      .with("line", location.line)
      .with("function", location.function)
      .with("source", location.source)
      .with("module", location.module)
      .make();
}

nb::object to_python(const Summary& summary) {
  nb::dict operators;
  for (const auto& [op, count] : summary.operators) operators[to_python(op)] = count;
  return Record("Summary")
      .with("torch_version", summary.torch_version)
      .with("inputs", summary.inputs)
      .with("outputs", summary.outputs)
      .with("dimensions", summary.dimensions)
      .with("parameters", summary.parameters)
      .with("buffers", summary.buffers)
      .with("operators", operators)
      .make();
}

nb::object to_python(const CheckResult& result) {
  return Record("CheckResult")
      .with("target", result.target)
      .with("fits", result.fits)
      .with("diagnostics", result.diagnostics)
      .with("unsupported", result.unsupported)
      .make();
}

nb::object to_python(const ConvertResult& result) {
  return Record("ConvertResult")
      .with("files", result.files)
      .with("diagnostics", result.diagnostics)
      .with("opset", result.opset == 0 ? std::nullopt : std::optional(result.opset))
      .with("node_count", result.node_count)
      .with("needs", result.needs)
      .with("delegated", result.delegated)
      .with("quantized", result.quantized)
      .with("oldest_runtime", result.oldest_runtime.name + " " + result.oldest_runtime.version)
      .make();
}

nb::object to_python(const PartitionResult& result) {
  return Record("PartitionResult")
      .with("target", result.target)
      .with("is_quantized", result.is_quantized)
      .with("partitions", result.partitions)
      .with("nodes", result.nodes)
      .with("totals", result.totals)
      .with("diagnostics", result.diagnostics)
      .with("text", to_text(result))
      .make();
}

nb::object to_python(const Progress& progress) {
  constexpr const char* kStages[] = {"lowering", "writing", "running"};
  return Record("Progress")
      .with("stage", nb::str(kStages[static_cast<size_t>(progress.stage)]))
      .with("done", progress.done)
      .with("total", progress.total)
      .make();
}

}  // namespace pt2c::python
