// Rotary embeddings: pairs of each head's elements, turned by an angle for each token.

#include "ops/nn/rotary.h"

#include <algorithm>

#include "base/text.h"
#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

/// Whether the two elements of each pair along the last axis of `table` are provably equal.
bool has_equal_pairs(Tensor table, bool is_interleaved, int steps_left = 12) {
  if (table.rank() == 0 || table.size(-1).is(1)) return true;
  if (const Constant* known = Builder::current().graph().constant_of(table.id())) {
    const std::string bytes = known->bytes();
    const size_t run = (is_interleaved ? 1 : known->sizes.back() / 2) * info(known->dtype).bytes;
    for (size_t at = 0; at < bytes.size(); at += 2 * run) {
      if (bytes.compare(at, run, bytes, at + run, run) != 0) return false;
    }
    return true;
  }
  const Dispatcher::Call* call = Dispatcher::current().producer_of(table);
  if (call == nullptr || steps_left == 0) return false;
  const std::string_view op = call->op->name;
  const Args& args = call->args;
  const auto holds_for = [&](const Arg& arg) {
    return has_equal_pairs(tensor_of(arg), is_interleaved, steps_left - 1);
  };
  if (op == "aten::cat") {
    const Args& parts = args[0].items();
    return !is_interleaved && calls::AlongAxis(args).axis.dim().is(table.rank() - 1) &&
           parts.size() == 2 && parts[0] == parts[1];
  }
  if (is_one_of(op, "aten::cos aten::sin aten::_to_copy aten::expand")) return holds_for(args[0]);
  if (op == "aten::mul.Tensor") return std::ranges::all_of(args, holds_for);
  if (!is_one_of(op, "aten::view aten::slice.Tensor aten::index_select")) return false;
  const Tensor source = tensor_of(args[0]);
  if (op != "aten::view")
    return !calls::AlongAxis(args).axis.dim().is(source.rank() - 1) && holds_for(args[0]);
  if (source.size(-1).is(table.size(-1))) return holds_for(args[0]);
  const Args* repeated = made_by("aten::expand", source);
  return is_interleaved && source.size(-1).is(2) && repeated != nullptr &&
         tensor_of((*repeated)[0]).size(-1).is(1);
}

/// The tensor of which `part` has the first or the second element of each pair. Refuses if none.
Tensor whole_of(Tensor part, int64_t which, bool is_interleaved) {
  const Dispatcher::Call* call = Dispatcher::current().producer_of(part);
  require(call != nullptr && part.rank() == 4 && part.size(3).is_static(), "it turns no pairs");
  const Args& args = call->args;
  const std::string_view op = call->op->name;
  const Shape shape = resized(part, 3, 2 * part.size(3));
  const Tensor source = tensor_of(args[0]);
  if (op == "aten::select.int") {
    const calls::Select select{args};
    require(is_interleaved && select.axis.is(4) && select.index.is(which) && source.size(4).is(2),
            "it turns no pairs");
    return reshape(source, shape);
  }
  bool fits = false;
  if (op == "aten::slice.Tensor") {
    const calls::Slice slice{args};
    fits = slice.axis.is(3) && slice.start.is(is_interleaved ? which : part.size(3) * which) &&
           slice.step.is(is_interleaved ? 2 : 1);
  } else {
    const calls::Split split{args};
    fits =
        !is_interleaved && split.lengths.size() == 2 && split.axis.is(3) && call->result == which;
  }
  require(fits && same(source.shape(), shape), "it turns no pairs");
  return source;
}

/// The heads of `x` are along the axis that the angles do not vary on.
Tensor rotary(Tensor x, Tensor cos, Tensor sin, bool is_interleaved) {
  require(is_kept_whole(kRotary), "the target has no kernel for it");
  require(x.rank() == 4 && same(cos.shape(), sin.shape()) && cos.rank() >= 2 && cos.rank() <= 4 &&
              cos.size(-1).is(x.size(-1) / 2) && !is_constant(x),
          "it is no rotation of heads");
  Shape shape = cos.shape();
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  const int64_t heads = shape[1].is(1) && shape[2].is(x.size(2)) ? 1 : 2;
  require(shape[heads].is(1) && shape[3 - heads].is(x.size(3 - heads)) &&
              (shape[0].is(1) || shape[0].is(x.size(0))),
          "its angles are not one for each token");
  shape.erase(shape.begin() + heads);
  const Args args{transpose(x, 1, heads), reshape(cos, shape), reshape(sin, shape), is_interleaved};
  return transpose(call(kRotary, args), 1, heads);
}

Pattern with_last_axis(const Pattern& x) { return Pattern::call("aten::view", {x}); }

/// Two parts side by side, or else stacked and flattened.
struct Joined {
  Joined(const Pattern& a, const Pattern& b, bool is_interleaved)
      : cat(Pattern::call("aten::cat",
                          {is_interleaved ? Pattern::list({with_last_axis(a), with_last_axis(b)})
                                          : Pattern::list({a, b})})),
        whole(is_interleaved ? Pattern::call("aten::view", {cat}) : cat) {}

  Pattern cat;
  Pattern whole;
};

void require_joined(const Args& cat, Tensor x, bool is_interleaved) {
  Shape part = resized(x, -1, x.size(-1) / 2);
  if (is_interleaved) part.emplace_back(1);
  for (const Arg& each : calls::AlongAxis(cat).input.items())
    require(same(tensor_of(each).shape(), part) &&
                calls::AlongAxis(cat).axis.dim().is(std::ssize(part) - 1),
            "it joins no pairs");
}

void add_spellings(Fusions& fusions, bool is_interleaved) {
  const Pattern x = Pattern::any();
  const Pattern cos = Pattern::any();
  const Pattern sin = Pattern::any();
  constexpr std::string_view kParts = "aten::slice.Tensor aten::select.int aten::split_with_sizes";
  const Pattern first = Pattern::call(kParts).shared();
  const Pattern second = Pattern::call(kParts).shared();
  const auto turned_tensor = [=](const Found& found, const Args& cat) {
    const Tensor whole = whole_of(found[first], 0, is_interleaved);
    require(whole_of(found[second], 1, is_interleaved).id() == whole.id(), "it turns no pairs");
    require_joined(cat, whole, is_interleaved);
    require(found.type() == whole.type(), "it broadcasts");
    return whole;
  };

  for (const Pattern& negated : {Pattern::call("aten::neg", {second}), second * -1}) {
    const Joined quarter_turn(negated, first, is_interleaved);
    fusions.add(x * cos + quarter_turn.whole * sin, [=](const Found& found) {
      require(turned_tensor(found, found.call(quarter_turn.cat).args).id() == found[x].id() &&
                  found[quarter_turn.whole].type() == found.type(),
              "it turns another tensor");
      const auto one_of_each_pair = [&](Tensor table) {
        require(table.size(-1).is(found[x].size(-1)) && has_equal_pairs(table, is_interleaved),
                "a pair has two angles");
        return narrow(table, -1, 0, table.size(-1) / 2, is_interleaved ? 2 : 1);
      };
      return rotary(found[x], one_of_each_pair(found[cos]), one_of_each_pair(found[sin]),
                    is_interleaved);
    });
  }

  const Joined turned(first * cos - second * sin, second * cos + first * sin, is_interleaved);
  fusions.add(turned.whole, [=](const Found& found) {
    const Args& cat = is_interleaved ? found.call(turned.cat).args : found.root().args;
    return rotary(turned_tensor(found, cat), found[cos], found[sin], is_interleaved);
  });
}

}  // namespace

void add_rotary_fusions(Fusions& fusions) {
  for (const bool is_interleaved : {false, true}) add_spellings(fusions, is_interleaved);
}

}  // namespace pt2c
