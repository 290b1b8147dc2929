// The ops that transformers add: embedding, layer and RMS norm, softmax and fused attention.
#pragma once

#include "core/graph/op_def.hpp"

namespace mantissa::ops {

/// The inputs are the table and the indices.
class Embedding final : public OpDef {
 public:
  explicit Embedding(Index padding_row = -1) : padding_row_(padding_row) {}

  std::string name() const override { return "embedding"; }
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override { return {{Use::Promoted}, {Result::Activation}}; }
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override {
    return {.what_gradients_read = true};
  }
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
  std::optional<Constant> fold(std::span<const Constant> inputs, const Dims& dims) const override;

 private:
  Index padding_row_;
};

/// Layer norm or RMS norm. The inputs are x, and then any weight, and then any bias.
class RowNorm final : public OpDef {
 public:
  struct Attributes {
    bool subtracts_mean = true;
    double epsilon = 1e-5;
    std::size_t axes = 1;  ///< It normalises over so many of the last.
    Autocast autocast = Autocast::Fp32;
  };

  explicit RowNorm(Attributes attributes) : attributes_(attributes) {}

  std::string name() const override {
    return attributes_.subtracts_mean ? "layer_norm" : "rms_norm";
  }
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override {
    return {{Use::Promoted}, {Result::Activation}, attributes_.autocast};
  }
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> inputs) const override;
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;

 private:
  Layout rows_of(const Lowering& to, bool has_weight) const;

  Attributes attributes_;
};

class Softmax final : public OpDef {
 public:
  Softmax(std::size_t axis, bool is_log) : axis_(axis), is_log_(is_log) {}

  std::string name() const override { return is_log_ ? "log_softmax" : "softmax"; }
  std::string pytorch_module(std::span<const Dims> inputs) const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override {
    return {{Use::Promoted}, {Result::Activation}, Autocast::Fp32};
  }
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override {
    return {.output = true};
  }
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;

 private:
  Layout rows_of(const Lowering& to) const;

  std::size_t axis_;
  bool is_log_;
};

/// The inputs are the queries, keys and values as (batch, head, position, depth), and any mask,
/// which gets no gradient. The keys and values may have fewer heads.
class Attention final : public OpDef {
 public:
  struct Attributes {
    double scale = 1;
    bool is_causal = false;
    double dropout = 0;
  };

  explicit Attention(Attributes attributes) : attributes_(attributes) {}

  std::string name() const override {
    return attributes_.is_causal ? "attention[causal]" : "attention";
  }
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override;
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> inputs) const override;
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
  std::shared_ptr<const OpDef> for_inference() const override;
  bool is_random() const override { return attributes_.dropout > 0; }

 private:
  /// All but the output and the sums. The node's inputs begin with q, k and v.
  op::AttentionTerms terms_for(Lowering& to, std::size_t mask_input) const;

  Attributes attributes_;
};

}  // namespace mantissa::ops
