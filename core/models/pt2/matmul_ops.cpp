// Linear layers, matmuls, einsum and attention.
#include "core/base/text.hpp"
#include "core/models/pt2/call.hpp"

namespace mantissa::pt2 {
namespace {

/// The right operand counts as a matmul's weight if it is a parameter.
Traced right_operand(const Call& call, std::string_view name) {
  call.weight(name, Role::Matrix);
  return call.tensor(name);
}

Traced linear_layer(const Call& call) {
  const Traced weight = right_operand(call, "weight");
  const Traced transposed = weight.rank() == 2 ? call.writer.transpose(weight, 0, 1) : weight;
  ops::require(weight.rank() == 2 || !call.has("bias"), "its weight is no matrix");
  return call.writer.matmul(call.self(), transposed, call.weight("bias", Role::Matrix));
}

/// beta self + alpha (left @ right)
Traced added_product(const Call& call, std::string_view left, std::string_view right) {
  GraphWriter& writer = call.writer;
  const Traced b = right_operand(call, right);
  const double alpha = call.number("alpha", 1);
  const double beta = call.number("beta", 1);
  if (alpha == 1 && beta == 1 && b.rank() == 2 && call.self().dims == Dims{b.dims[1]})
    return writer.matmul(call.tensor(left), b, call.weight("self", Role::Matrix));
  Traced product =
      writer.pointwise(Function::Multiply, {writer.matmul(call.tensor(left), b), alpha});
  if (beta == 0) return product;
  return writer.pointwise({.function = Function::Add, .autocast = Autocast::Lower},
                          {product, writer.pointwise(Function::Multiply, {call.self(), beta})});
}

/// A tensor with a letter for each axis.
struct Subscripted {
  Traced tensor;
  std::string letters;

  Index extent(std::string_view some) const {
    Index product = 1;
    for (const char letter : some) product *= tensor.dims.at(letters.find(letter));
    return product;
  }

  /// Its letters that `keeps`, in order.
  template <class Keeps>
  std::string those(const Keeps& keeps) const {
    std::string kept;
    std::copy_if(letters.begin(), letters.end(), std::back_inserter(kept), keeps);
    return kept;
  }

  /// Summed over the letters that `wanted` lacks, and with the others in its order.
  Traced arranged(GraphWriter& writer, const std::string& wanted) const {
    AxisOrder order;
    Dims dims;
    for (const char letter : wanted)
      dims.push_back(tensor.dims.at(order.emplace_back(letters.find(letter))));
    AxisOrder summed = row_major_order(letters.size());
    for (const std::size_t axis : order) std::erase(summed, axis);
    order.insert(order.end(), summed.begin(), summed.end());
    return writer.view(
        writer.permute(
            summed.empty() ? tensor : writer.reduce(tensor, ops::Reduce::Kind::Sum, summed), order),
        dims);
  }
};

bool holds_letter(std::string_view letters, char letter) {
  return letters.find(letter) != std::string_view::npos;
}

/// `needed` has the letters that the result or a later operand has.
Subscripted contracted(GraphWriter& writer, const Subscripted& a, const Subscripted& b,
                       const std::string& needed) {
  const std::string batch =
      a.those([&](char c) { return holds_letter(b.letters, c) && holds_letter(needed, c); });
  const std::string summed =
      a.those([&](char c) { return holds_letter(b.letters, c) && !holds_letter(needed, c); });
  const std::string rows =
      a.those([&](char c) { return !holds_letter(b.letters, c) && holds_letter(needed, c); });
  const std::string columns =
      b.those([&](char c) { return !holds_letter(a.letters, c) && holds_letter(needed, c); });
  const auto matrices = [&](const Subscripted& x, const std::string& down,
                            const std::string& across) {
    const Traced arranged = x.arranged(writer, batch + down + across);
    Dims dims(arranged.dims.begin(), arranged.dims.begin() + std::ssize(batch));
    dims.insert(dims.end(), {x.extent(down), x.extent(across)});
    return writer.view(arranged, dims);
  };
  const Traced product = writer.matmul(matrices(a, rows, summed), matrices(b, summed, columns));
  Dims dims(product.dims.begin(), product.dims.end() - 2);
  for (const char letter : rows) dims.push_back(a.extent({&letter, 1}));
  for (const char letter : columns) dims.push_back(b.extent({&letter, 1}));
  return {writer.view(product, dims), batch + rows + columns};
}

/// An ellipsis becomes digits, counted from its end.
std::string letters_for(std::string_view subscripts, std::size_t rank) {
  std::string letters(subscripts);
  constexpr std::string_view digits = "76543210";
  if (const std::size_t dots = letters.find("...");
      dots != std::string::npos && rank + 3 >= letters.size())
    letters.replace(dots, 3, digits.substr(digits.size() - (rank + 3 - letters.size())));
  std::string sorted = letters;
  std::sort(sorted.begin(), sorted.end());
  ops::require(
      letters.size() == rank && std::adjacent_find(sorted.begin(), sorted.end()) == sorted.end(),
      "its equation repeats a letter in one operand, or does not fit its operands");
  return letters;
}

Traced einstein_sum(const Call& call) {
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::vector<std::string_view> terms =
      split(std::string_view(equation).substr(0, arrow), ',');
  const std::vector<Traced> tensors = call.tensors("tensors");
  ops::require(arrow != std::string::npos && terms.size() == tensors.size(),
               "its equation needs an arrow, and a term for each operand");
  const std::string wanted = letters_for(equation.substr(arrow + 2), call.result().dims.size());
  std::vector<Subscripted> operands;
  for (const Traced& tensor : tensors) {
    ops::require(count_of(tensor.dims) > 0, "it reads an empty tensor");
    operands.push_back({tensor, letters_for(terms[operands.size()], tensor.rank())});
  }
  Subscripted result = operands.at(0);
  for (std::size_t next = 1; next < operands.size(); ++next) {
    std::string needed = wanted;
    for (const Subscripted& later : std::span(operands).subspan(next + 1)) needed += later.letters;
    result = contracted(call.writer, result, operands[next], needed);
  }
  return result.arranged(call.writer, wanted);
}

Traced attended(const Call& call) {
  GraphWriter& writer = call.writer;
  const Traced query = call.tensor("query");
  ops::require(query.rank() >= 2, "its queries are no matrices");
  // All that stands before the heads is one batch.
  const auto in_four = [&](const Traced& x, bool may_broadcast) {
    Dims dims = x.dims;
    ops::require(dims.size() <= query.rank() && (may_broadcast || dims.size() == query.rank()),
                 "its inputs differ in their dimensions");
    if (query.rank() == 3 && dims.size() == 3)
      return writer.view(x, {dims[0], 1, dims[1], dims[2]});
    dims.insert(dims.begin(), std::max<std::size_t>(query.rank(), 4) - dims.size(), 1);
    if (query.rank() > 4 && numel({dims.begin(), dims.end() - 3}) > 1)
      std::copy(query.dims.begin(), query.dims.end() - 3, dims.begin());
    Dims merged(dims.end() - 4, dims.end());
    merged[0] = numel({dims.begin(), dims.end() - 3});
    return writer.view(writer.expand(x, dims), merged);
  };
  AttentionOptions options{
      {call.number("scale", 1 / std::sqrt(static_cast<double>(query.dims.back()))),
       call.flag("is_causal", false), call.number("dropout_p", 0)},
      {},
      call.notes.attention_is_explicit};
  ops::require(options.attributes.dropout >= 0 && options.attributes.dropout <= 1,
               "its dropout is no probability");
  if (const auto mask = call.optional_tensor("attn_mask")) options.mask = in_four(*mask, true);
  const auto floats = [&](std::string_view name) {
    return in_four(writer.converted(call.tensor(name), DType::F32), false);
  };
  return writer.view(writer.attention(floats("query"), floats("key"), floats("value"), options),
                     call.result().dims);
}

}  // namespace

void add_matmul_ops(Translators& ops) {
  ops.add("linear", linear_layer);
  ops.add("matmul mm bmm mv dot", [](const Call& call) {
    return call.writer.matmul(call.self(), right_operand(call, call.node.inputs.at(1).first));
  });
  ops.add("addmm", [](const Call& call) { return added_product(call, "mat1", "mat2"); });
  ops.add("baddbmm", [](const Call& call) { return added_product(call, "batch1", "batch2"); });
  ops.add("outer", [](const Call& call) {
    const Traced x = call.self();
    return call.writer.pointwise(Function::Multiply,
                                 {call.writer.view(x, {numel(x.dims), 1}), call.tensor("vec2")},
                                 call.result_kind());
  });
  ops.add("einsum", einstein_sum);
  ops.add("scaled_dot_product_attention", attended);
}

}  // namespace mantissa::pt2
