#include "formats/executorch/pte/bundle.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/checked.h"
#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c::pte {
namespace {

std::vector<Value> values_in(std::string_view text) {
  if (is_one_of(text, "true True false False")) return {is_one_of(text, "true True")};
  std::vector<Value> integers;
  const std::vector<std::string_view> items = split(text, ',');
  for (const std::string_view item : items) {
    if (const std::optional<int64_t> value = parse_integer(trim(item)))
      integers.emplace_back(*value);
  }
  if (!integers.empty() && integers.size() == items.size()) return integers;
  if (const std::optional<double> value = parse_real(text)) return {*value};
  return {std::string(text)};
}

}  // namespace

void SharedState::adopt(Method& method) {
  const auto share = [&](Slot slot, uint64_t offset) {
    const BufferId buffer = std::get<TensorValue>(method.values[slot]).buffer;
    method.shared_offsets.emplace(buffer.index, offset);
    return align_up(std::exchange(method.buffer_bytes[buffer.index], 0) + kBytesReadPastEnd,
                    kTensorAlignment);
  };
  for (const State& state : method.state) {
    const auto& tensor = std::get<TensorValue>(method.values[state.slot]);
    const auto [place, is_new] =
        places_.try_emplace(state.name, Place{bytes_, tensor, state.saved});
    const auto& [offset, first, saved] = place->second;
    if (first.dtype != tensor.dtype || first.sizes != tensor.sizes || saved != state.saved) {
      throw Error(
          fmt::format("the methods would share the buffer {}, but it is saved differently in {}",
                      state.name, method.name),
          "export them from one module, with no call in between; or rename one buffer");
    }
    // The mark comes first, since a view may make one method's buffer the larger.
    const uint64_t start = state.mark != kNoSlot ? share(state.mark, offset) : 0;
    const uint64_t size = start + share(state.slot, offset + start);
    if (is_new) bytes_ += size;
  }
  const auto is_shared = [&](BufferId buffer) {
    return method.shared_offsets.contains(buffer.index);
  };
  for (Instruction& instruction : method.instructions) {
    std::erase_if(instruction.reads, is_shared);
    std::erase_if(instruction.writes, is_shared);
  }
  std::erase_if(method.given, is_shared);
  std::erase_if(method.kept, is_shared);
}

bool Bundle::has_method(std::string_view name) const {
  return std::ranges::any_of(methods,
                             [&](const PlannedMethod& each) { return each.method.name == name; });
}

void Bundle::add_constant(const std::string& name, std::string_view text) {
  if (has_method(name)) throw Error(fmt::format("two methods would be called {}", name));
  Method method{name, values_in(text)};
  for (Slot slot = 0; slot < std::ssize(method.values); ++slot) method.outputs.push_back(slot);
  methods.push_back({std::move(method)});
}

void Bundle::add_runner_constants() {
  const Method& decoder = methods[0].method;
  const auto* tokens = decoder.inputs.empty()
                           ? nullptr
                           : std::get_if<TensorValue>(&decoder.values[decoder.inputs[0]]);
  if (tokens == nullptr || tokens->dtype != DType::Int64 || tokens->sizes.size() != 2) return;
  const int64_t context = std::max(tokens->sizes[1], cache_length);
  const std::map<std::string, std::string> defaults{
      {"get_max_seq_len", std::to_string(tokens->is_dynamic ? tokens->sizes[1] : context)},
      {"get_max_context_len", std::to_string(context)},
      {"enable_dynamic_shape", tokens->is_dynamic ? "true" : "false"},
      {"use_kv_cache", decoder.inputs.size() > 1 ? "true" : "false"}};
  for (const auto& [name, text] : defaults) {
    if (!has_method(name)) add_constant(name, text);
  }
}

}  // namespace pt2c::pte
