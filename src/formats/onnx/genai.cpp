#include "formats/onnx/genai.h"

#include <fmt/core.h>
#include <algorithm>

#include "analysis/decoder.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c::onnx {
namespace {

constexpr int64_t kDefaultContext = 2048;

[[noreturn]] void reject(const std::string& why) {
  throw Error(
      "--genai needs a decoder with a cache, and " + why,
      "export one that takes input_ids, perhaps attention_mask and position_ids, and then a key "
      "and a value for each layer; and that gives the logits and the longer cache");
}

std::string cache_name(std::string_view prefix, size_t index) {
  return fmt::format("{}.{}.{}", prefix, index / 2, index % 2 == 0 ? "key" : "value");
}

void write_integers(JsonWriter& json, const std::string& name, std::string_view text) {
  const bool is_list = contains(text, ",");
  if (is_list) json.begin_array();
  for (const std::string_view item : split(text, ',')) {
    const std::optional<int64_t> value = parse_integer(trim(item));
    if (!value) throw Error(fmt::format("--constant {} takes integers, not `{}`", name, text));
    json.integer(*value);
  }
  if (is_list) json.end_array();
}

}  // namespace

GenAiDecoder::GenAiDecoder(Program& lowered, bool shares_cache,
                           std::map<std::string, std::string> constants)
    : model_(std::move(constants)), shares_cache_(shares_cache) {
  const Graph& graph = lowered.graph;
  const std::vector<Decoder::Cache> caches = Decoder(lowered).caches;
  for (size_t i = 0; i < lowered.inputs.size(); ++i) {
    Input& input = lowered.inputs[i];
    if (const auto cache = std::ranges::find(caches, i, &Decoder::Cache::input);
        cache != caches.end()) {
      input.name = graph.context().keep(cache_name("past_key_values", cache - caches.begin()));
    } else if (is_one_of(input.name, "input_ids attention_mask position_ids")) {
      if (input.value.value()) token_inputs_.push_back(input.name);
    } else if (input.value.value()) {
      reject(fmt::format("GenAI has nothing to give for its input {}", input.name));
    }
  }
  if (caches.empty() || caches.size() % 2 != 0 || lowered.outputs.size() != caches.size() + 1)
    reject(fmt::format("it has {} and {}", counted(caches.size(), "cache"),
                       counted(lowered.outputs.size(), "output")));
  for (size_t i = 0; i < caches.size(); ++i) {
    lowered.outputs[i + 1].name = graph.context().keep(cache_name("present", i));
    if (!caches[i].heads.is(caches[0].heads.constant_term()) ||
        !caches[i].head_size.is(caches[0].head_size.constant_term()))
      reject("its caches differ in their heads");
  }
  lowered.outputs[0].name = "logits";
  const ValueId logits = graph.main().outputs[0].value();
  if (!logits || graph.type_of(logits).shape.size() != 3) reject("its first output is no logits");

  if (!model_.contains("eos_token_id"))
    throw Error("--genai needs the token that ends a text", "pass --constant eos_token_id=N");
  model_.try_emplace("pad_token_id", before(model_["eos_token_id"], ","));
  model_.try_emplace("context_length",
                     std::to_string(std::min(caches[0].tokens.range().max, kDefaultContext)));
  model_["vocab_size"] = to_string(graph.type_of(logits).shape[2]);
  decoder_ = {{"num_hidden_layers", std::ssize(caches) / 2},
              {"num_key_value_heads", caches[0].heads.constant_term()},
              {"head_size", caches[0].head_size.constant_term()}};
  config("");  // Finds a malformed constant before anything is written.
}

std::string GenAiDecoder::config_path(const std::string& model_path) {
  return model_path.substr(0, model_path.size() - file_name(model_path).size()) +
         "genai_config.json";
}

std::string GenAiDecoder::config(const std::string& model_path) const {
  JsonWriter json;
  json.begin_object().key("model").begin_object().key("type").string("decoder");
  for (const auto& [name, value] : model_) write_integers(json.key(name), name, value);
  json.key("decoder").begin_object().key("filename").string(file_name(model_path));
  for (const auto& [name, value] : decoder_) json.key(name).integer(value);
  json.key("inputs").begin_object();
  for (const std::string_view name : token_inputs_) json.key(name).string(name);
  json.key("past_key_names").string("past_key_values.%d.key");
  json.key("past_value_names").string("past_key_values.%d.value").end_object();
  json.key("outputs").begin_object().key("logits").string("logits");
  json.key("present_key_names").string("present.%d.key");
  json.key("present_value_names").string("present.%d.value").end_object().end_object().end_object();
  json.key("search").begin_object().key("past_present_share_buffer").boolean(shares_cache_);
  write_integers(json.key("max_length"), "context_length", model_.at("context_length"));
  return json.end_object().end_object().finish();
}

}  // namespace pt2c::onnx
