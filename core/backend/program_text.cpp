#include "core/backend/program_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "core/base/text.hpp"

namespace mantissa {
namespace {

std::string sliding(std::string_view name, Window window, std::string_view more = {}) {
  return fmt::format("{}[{}{}{}]", name, to_text(window), more.empty() ? "" : ", ", more);
}

std::string with_result(std::string_view name, op::ConvResult result) {
  constexpr std::array results{"", ".input_gradient", ".weight_gradient"};
  return std::string(name) + results.at(static_cast<std::size_t>(result));
}

std::string with_terms(std::string_view name, const op::NormTerms& terms) {
  return fmt::format("{}[eps {}, {}]", name, terms.epsilon, to_text(terms.activation));
}

std::string with_terms(std::string_view name, const op::AttentionTerms& terms) {
  return fmt::format("{}[heads {}, queries {}, keys {}, depth {}{}]", name, terms.heads,
                     terms.queries, terms.keys, terms.depth, terms.is_causal ? ", causal" : "");
}

std::string name_of(const op::RowNormTerms& terms) {
  return terms.subtracts_mean ? "layer_norm" : "rms_norm";
}

/// An op's name with its attributes.
struct OpText {
  using Text = std::string;

  Text operator()(const op::Convert& op) const {
    if (!op.divisors.empty()) return "cast[normalised by channel]";
    const bool only_casts = op.divisor == 1 && op.offset == 0;
    return only_casts ? "cast" : fmt::format("cast[divisor {}, offset {}]", op.divisor, op.offset);
  }
  Text operator()(const op::Quantize& op) const {
    return fmt::format("quantize[{}{}]", info(op.format).name, op.scaled ? ", scaled" : "");
  }
  Text operator()(const op::Pack& op) const {
    const Packing& packing = op.packing;
    return fmt::format("pack[{}×{}, {}{}{}]", packing.rows, packing.columns,
                       packing.quantizer.text(),
                       packing.along == Along::Columns ? ", by columns" : "",
                       packing.hadamard ? ", hadamard" : "");
  }
  Text operator()(const op::Unpack& /*op*/) const { return "unpack"; }
  Text operator()(const op::TrackAmax& /*op*/) const { return "track_amax"; }
  Text operator()(const op::SaveSigns& /*op*/) const { return "save_signs"; }
  Text operator()(const op::SignGradient& op) const {
    return Text(to_text(op.activation)) + ".gradient[from signs]";
  }
  Text operator()(const op::MatMul& op) const {
    return fmt::format("matmul[{}{}, {}m {}, n {}, k {}, {}{}]", op.transpose_a ? 'T' : 'N',
                       op.transpose_b ? 'T' : 'N',
                       op.batches > 1 ? fmt::format("batch {}, ", op.batches) : "", op.rows,
                       op.columns, op.depth, info(op.compute_format).name,
                       op.a_walk || op.b_walk || op.out_walk ? ", strided" : "");
  }
  Text operator()(const op::Convolve& op) const {
    return sliding(with_result("conv2d", op.result), op.window, info(op.compute_format).name);
  }
  Text operator()(const op::Depthwise& op) const {
    return sliding(with_result(op.filter == no_tensor ? "avg_pool2d" : "depthwise", op.result),
                   op.window);
  }
  Text operator()(const op::Activate& op) const { return Text(to_text(op.activation)); }
  Text operator()(const op::ActivateBackward& op) const {
    return Text(to_text(op.activation)) + ".gradient";
  }
  Text operator()(const op::Normalize& op) const { return with_terms("normalize", op.terms); }
  Text operator()(const op::NormalizeBackward& op) const {
    return with_terms("normalize.gradient", op.terms);
  }
  Text operator()(const op::TrackStatistics& op) const {
    return fmt::format("track_statistics[count {}, momentum {}]", op.count, op.momentum);
  }
  Text operator()(const op::MaxPool& op) const { return sliding("max_pool2d", op.window); }
  Text operator()(const op::MaxPoolBackward& op) const {
    return sliding("max_pool2d.gradient", op.window);
  }
  Text operator()(const op::Loss& op) const {
    if (op.smoothing != 0) return fmt::format("cross_entropy[smoothing {}]", op.smoothing);
    constexpr std::array names{"cross_entropy", "bce", "mse", "l1", "bce[real]", "bce[fake]"};
    return names.at(static_cast<std::size_t>(op.kind));
  }
  Text operator()(const op::Update& op) const {
    constexpr std::array names{"adam", "sgd", "adamw"};
    return names.at(static_cast<std::size_t>(op.rule.kind));
  }
  Text operator()(const op::Map& op) const {
    return fmt::format("{}{}[{}]", info(op.function).name, op.gradient_of < 0 ? "" : ".gradient",
                       fmt::join(op.extents, "×"));
  }
  Text operator()(const op::Reduce& op) const {
    return fmt::format("{}[{}]", op.kind == op::Reduction::Sum ? "sum" : "max",
                       fmt::join(op.extents, "×"));
  }
  Text operator()(const op::Resample& op) const {
    return fmt::format("resample[{} to {}]", op.from, op.to);
  }
  Text operator()(const op::Dropout& op) const {
    return fmt::format("dropout[{}]", op.mask.probability);
  }
  Text operator()(const op::RowNorm& op) const { return name_of(op.terms); }
  Text operator()(const op::RowNormBackward& op) const { return name_of(op.terms) + ".gradient"; }
  Text operator()(const op::Softmax& op) const { return op.is_log ? "log_softmax" : "softmax"; }
  Text operator()(const op::SoftmaxBackward& op) const {
    return op.is_log ? "log_softmax.gradient" : "softmax.gradient";
  }
  Text operator()(const op::Attention& op) const { return with_terms("attention", op.terms); }
  Text operator()(const op::AttentionBackward& op) const {
    return with_terms("attention.gradient", op.terms);
  }
  Text operator()(const op::Augment&) const { return "augment"; }
  Text operator()(const op::Embed&) const { return "embedding"; }
  Text operator()(const op::EmbedBackward&) const { return "embedding.gradient"; }
  Text operator()(const op::Add&) const { return "add"; }
  Text operator()(const op::ChannelSum&) const { return "channel_sum"; }
  Text operator()(const op::AddBias&) const { return "add_bias"; }
  Text operator()(const op::ScaleChannels&) const { return "scale_channels"; }
  Text operator()(const op::GateGradient&) const { return "scale_channels.gate_gradient"; }
  Text operator()(const op::BatchStatistics&) const { return "batch_statistics"; }
  Text operator()(const op::AveragePool&) const { return "global_avg_pool"; }
  Text operator()(const op::AveragePoolBackward&) const { return "global_avg_pool.gradient"; }
};

/// Numbers the arena's tensors in the order in which they appear.
class TensorNames {
 public:
  explicit TensorNames(const Program& program) : program_(program) {}

  std::string name_of(TensorId id) {
    id = program_.storage_of(id);
    if (program_[id].space == Space::State) return std::string(trimmed(program_[id].name));
    return fmt::format("t{}", numbers_.try_emplace(id, numbers_.size()).first->second);
  }

  std::string declaration_of(TensorId id) {
    const Tensor& tensor = program_[id];
    const auto& [n, h, w, c] = tensor.shape;
    return fmt::format("{}: {}[{},{},{},{}]@{}", name_of(id), to_text(tensor.type), n, h, w, c,
                       tensor.offset);
  }

 private:
  const Program& program_;
  std::map<TensorId, std::size_t> numbers_;
};

}  // namespace

std::string to_text(const Program& program) {
  constexpr std::array phases{"forward", "backward", "update"};
  TensorNames names(program);
  std::string text;
  for (const TensorId id : program.inputs)
    text += fmt::format("input     {}  # {}\n", names.declaration_of(id), program[id].name);
  for (const auto& [op, label, phase, workspace, parts] : program.instructions) {
    const Access access = access_of(op);
    std::vector<std::string> reads;
    std::vector<std::string> writes;
    // What an op changes in the state it reads too, and an update would list every moment.
    for (const TensorId id : access.reads) {
      const Purpose purpose = program[id].purpose;
      if (purpose != Purpose::OptimizerState && purpose != Purpose::MasterCopy)
        reads.push_back(names.name_of(id));
    }
    for (const TensorId id : access.writes) {
      if (program[id].space == Space::Arena) writes.push_back(names.declaration_of(id));
    }
    std::vector<std::string> ops;
    ops.reserve(parts.size());
    for (const FusedPart& part : parts) ops.push_back(std::visit(OpText(), part.op));
    text += fmt::format(
        "{:<9} {}{}{}({})  # {}{}\n", phases.at(static_cast<std::size_t>(phase)),
        join(writes, ", "), writes.empty() ? "" : " = ",
        ops.empty() ? std::visit(OpText(), op) : join(ops, "+"), join(reads, ", "), label,
        workspace == no_tensor ? "" : ", workspace " + bytes_text(program[workspace].bytes()));
  }
  return text;
}

}  // namespace mantissa
