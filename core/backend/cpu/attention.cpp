// Fused attention. A task is one head of keys in one example, and it holds the scores of only a
// block of queries at a time.
#include "core/backend/cpu/kernels.hpp"
#include "core/backend/cpu/panel.hpp"
#include "core/backend/cpu/row_math.hpp"

namespace mantissa::cpu {
namespace {

constexpr Index block_queries = 32;

/// A matrix for each lane. Its rows are padded to whole vectors, so the inner kernel can read it in
/// place as either operand.
template <class T>
struct LaneMatrix {
  T* row(Index lane, Index number = 0) const { return values[lane] + number * stride; }

  Scratch<T> values;
  Index width, stride;
};

/// What the forward and the backward kernel share.
template <class T>
class AttentionBlocks {
  using Kernel = Panel<T>;

 public:
  /// Some queries of one head, and the keys that any of them can see.
  struct Block {
    Index example, head;
    Range queries;
    Index keys;
    Index lane;

    /// Scores up to there are hidden, so that no loop over a row has a tail.
    Index padded_keys() const { return round_up(keys, row_block); }
  };

  AttentionBlocks(Context& context, const op::AttentionTerms& terms)
      : context_(context),
        kernel_(context),
        of_(terms),
        tasks_(terms.batch * terms.key_heads),
        queries_(take_for_queries(terms.depth)),
        keys_(take(terms.keys, terms.depth)),
        values_(take(terms.keys, terms.value_depth)),
        scores_(take_for_queries(terms.keys)),
        key_panels_(take_panels(terms.depth)),
        mask_(take(1, terms.keys)) {}

  const LaneMatrix<T>& queries() const { return queries_; }
  const LaneMatrix<T>& keys() const { return keys_; }
  const LaneMatrix<T>& values() const { return values_; }
  const LaneMatrix<T>& scores() const { return scores_; }

  LaneMatrix<T> take(Index rows, Index width) const {
    const Index stride = round_up(width, row_block);
    return {context_.take_lanes<T>(tasks_, rows * stride), width, stride};
  }
  LaneMatrix<T> take_for_queries(Index width) const {
    return take(std::min(block_queries, of_.queries), width);
  }
  Scratch<T> take_panels(Index depth) const {
    return context_.take_lanes<T>(tasks_, round_up(of_.keys, Kernel::width) * depth);
  }

  /// Calls `visit(all the keys of a head, as a block)` in parallel, with the keys and values
  /// loaded.
  template <class Visit>
  void for_each_key_head(const Visit& visit) const {
    context_.pool().run(tasks_, [&](Index task, Index lane) {
      const Block head{task / of_.key_heads, task % of_.key_heads, {0, of_.keys}, of_.keys, lane};
      load(of_.k, head, keys_);
      load(of_.v, head, values_);
      transpose(keys_, lane, key_panels_[lane]);
      visit(head);
    });
  }

  /// Calls `visit(block)` with its masked scores, for the queries that those keys serve.
  template <class Visit>
  void for_each_block(const Block& key_head, const Visit& visit) const {
    const Index group = of_.heads / of_.key_heads;
    const Index lane = key_head.lane;
    for (Index head = key_head.head * group; head < (key_head.head + 1) * group; ++head) {
      for_each_piece({0, of_.queries}, block_queries, [&](Range some) {
        const Block block{key_head.example, head, some,
                          of_.is_causal ? std::min(some.end, of_.keys) : of_.keys, lane};
        load(of_.q, block, queries_);
        multiply_by_transposed(block, queries_, key_panels_[lane], scores_);
        for (Index row = 0; row < some.size(); ++row)
          mask(block, some.begin + row, scores_.row(lane, row));
        visit(block);
      });
    }
  }

  void load(const Strided& from, const Block& block, const LaneMatrix<T>& to) const {
    const auto view = context_.view<T>(from.tensor);
    const Index element = size_of(view.type);
    // A head's rows lie too far apart for the processor to foresee them.
    for (Index row = block.queries.begin; row < block.queries.end; ++row)
      __builtin_prefetch(view.data + first_of(from, block, row) * element);
    for (Index row = 0; row < block.queries.size(); ++row) {
      const Index first = first_of(from, block, block.queries.begin + row);
      view.load({first, first + to.width}, to.row(block.lane, row));
    }
  }

  void store(const LaneMatrix<T>& from, const Block& block, const Strided& to) const {
    const auto view = context_.view<T>(to.tensor);
    for (Index row = 0; row < block.queries.size(); ++row) {
      const Index first = first_of(to, block, block.queries.begin + row);
      view.store({first, first + from.width}, from.row(block.lane, row));
    }
  }

  /// Of a matrix with a row for each key.
  void transpose(const LaneMatrix<T>& matrix, Index lane, T* panels) const {
    for_each_piece({0, of_.keys}, Kernel::width, [&](Range some) {
      Kernel::transpose({matrix.row(lane, some.begin), matrix.stride}, some.size(), matrix.width,
                        panels + some.begin * matrix.width);
    });
  }

  /// out(query, key) = left(query, :) right(key, :), with `right` as `transpose` packs it.
  void multiply_by_transposed(const Block& block, const LaneMatrix<T>& left, const T* right,
                              const LaneMatrix<T>& out) const {
    const Terms terms{0, 0, left.width};
    for_each_rows(block.queries.size(), left.row(block.lane), left.stride, out, block.lane,
                  [&](const Kernel::Rows& rows) {
                    kernel_.multiply(rows, {{&terms, 1}}, right, Kernel::width * left.width,
                                     round_up(block.keys, Kernel::lanes));
                  });
  }

  /// out(query, :) = the sum over the keys of weights(query, key) right(key, :).
  void sum_over_keys(const Block& block, const LaneMatrix<T>& weights, const LaneMatrix<T>& right,
                     const LaneMatrix<T>& out) const {
    const Terms terms{0, 0, block.keys};
    for_each_rows(block.queries.size(), weights.row(block.lane), weights.stride, out, block.lane,
                  [&](const Kernel::Rows& rows) {
                    kernel_.multiply(rows, {{&terms, 1}, 1, right.stride}, right.row(block.lane),
                                     Kernel::width, right.width);
                  });
  }

  /// out(key, :) += the sum over the queries of weights(query, key) right(query, :).
  void add_over_queries(const Block& block, const LaneMatrix<T>& weights,
                        const LaneMatrix<T>& right, const LaneMatrix<T>& out) const {
    const Terms terms{0, 0, block.queries.size()};
    for_each_rows(block.keys, weights.row(block.lane), 1, out, block.lane,
                  [&](const Kernel::Rows& rows) {
                    kernel_.multiply(rows, {{&terms, 1}, weights.stride, right.stride, true},
                                     right.row(block.lane), Kernel::width, right.width);
                  });
  }

  /// A query's number among all of them.
  Index number_of(const Block& block, Index row) const {
    return (block.example * of_.heads + block.head) * of_.queries + block.queries.begin + row;
  }

 private:
  static Index first_of(const Strided& of, const Block& block, Index row) {
    return of.offset + block.example * of.strides[0] + block.head * of.strides[1] +
           row * of.strides[2];
  }

  template <class Use>
  static void for_each_rows(Index count, const T* left, Index left_stride, const LaneMatrix<T>& out,
                            Index lane, const Use& use) {
    for_each_piece({0, count}, Kernel::max_rows, [&](Range few) {
      typename Kernel::Rows rows{.count = few.size()};
      for (Index i = 0; i < rows.count; ++i) {
        rows.left[i] = left + (few.begin + i) * left_stride;
        rows.result[i] = out.row(lane, few.begin + i);
      }
      use(rows);
    });
  }

  void mask(const Block& block, Index query, T* row) const {
    constexpr T hidden = -std::numeric_limits<T>::infinity();
    const auto scale = static_cast<T>(of_.scale);
    const auto seen =
        static_cast<int>(of_.is_causal ? std::min(query + 1, block.keys) : block.keys);
    const auto padded = static_cast<int>(block.padded_keys());
#pragma omp simd
    for (int key = 0; key < padded; ++key) {
      const T score = row[key] * scale;
      row[key] = key < seen ? score : hidden;
    }
    if (of_.mask.tensor == no_tensor) return;
    const auto view = context_.view<T>(of_.mask.tensor);
    const Index first = first_of(of_.mask, block, query);
    const Index step = of_.mask.strides[3];
    const T* terms = view.read({first, first + (seen - 1) * step + 1}, mask_.row(block.lane));
    if (view.type == DType::U8) {
      for (Index key = 0; key < seen; ++key) row[key] = terms[key * step] == 0 ? hidden : row[key];
    } else {
      for (Index key = 0; key < seen; ++key) row[key] += terms[key * step];
    }
  }

  Context& context_;
  Kernel kernel_;
  const op::AttentionTerms& of_;
  Index tasks_;
  LaneMatrix<T> queries_, keys_, values_, scores_;
  Scratch<T> key_panels_;
  LaneMatrix<T> mask_;
};

/// Turns a row of scores into probabilities, and returns the log of their denominator.
template <class T>
T softmax_in_place(T* scores, Index keys) {
  const T largest = row_max(scores, keys);
  const T shift = largest == -std::numeric_limits<T>::infinity() ? 0 : largest;
  row_exp(scores, shift, scores, keys);
  const T total = row_sum<T>(keys, [=](Index key) { return scores[key]; });
  if (total == 0) return 0;
  const T share = 1 / total;
#pragma omp simd
  for (Index key = 0; key < keys; ++key) scores[key] *= share;
  return shift + std::log(total);
}

}  // namespace

template <class T>
void AttentionKernels<T>::run(Context& context, const op::Attention& op) {
  const op::AttentionTerms& of = op.terms;
  const AttentionBlocks<T> blocks(context, of);
  const auto y = blocks.take_for_queries(of.value_depth);
  if (context.measuring()) return;

  const op::MaskDraws<T> draws(of.dropout, context.clock(of.dropout.clock));
  T* log_sums = context.view<T>(of.log_sums).direct();
  blocks.for_each_key_head([&](const auto& key_head) {
    blocks.for_each_block(key_head, [&](const auto& block) {
      for (Index row = 0; row < block.queries.size(); ++row) {
        const Index number = blocks.number_of(block, row);
        T* shares = blocks.scores().row(block.lane, row);
        log_sums[number] = softmax_in_place(shares, block.padded_keys());
        for (Index key = 0; of.dropout.probability > 0 && key < block.keys; ++key)
          shares[key] *= draws.factor(number * of.keys + key);
      }
      blocks.sum_over_keys(block, blocks.scores(), blocks.values(), y);
      blocks.store(y, block, of.y);
    });
  });
}

template <class T>
void AttentionKernels<T>::run(Context& context, const op::AttentionBackward& op) {
  const op::AttentionTerms& of = op.terms;
  const AttentionBlocks<T> blocks(context, of);
  const auto value_panels = blocks.take_panels(of.value_depth);
  const auto y = blocks.take_for_queries(of.value_depth);
  const auto dy = blocks.take_for_queries(of.value_depth);
  const auto dscores = blocks.take_for_queries(of.keys);
  const auto dq = blocks.take_for_queries(of.depth);
  const auto dk = blocks.take(of.keys, of.depth);
  const auto dv = blocks.take(of.keys, of.value_depth);
  const auto all_kept = blocks.take(1, of.keys);
  if (context.measuring()) return;

  const op::MaskDraws<T> draws(of.dropout, context.clock(of.dropout.clock));
  const T* log_sums = context.view<T>(of.log_sums).direct();
  const auto scale = static_cast<T>(of.scale);
  blocks.for_each_key_head([&](const auto& key_head) {
    const Index lane = key_head.lane;
    T* kept = all_kept.row(lane);
    std::fill_n(kept, all_kept.stride, T{1});
    std::fill_n(dk.row(lane), of.keys * dk.stride, T{0});
    std::fill_n(dv.row(lane), of.keys * dv.stride, T{0});
    blocks.transpose(blocks.values(), lane, value_panels[lane]);
    blocks.for_each_block(key_head, [&](const auto& block) {
      const Index keys = block.padded_keys();
      blocks.load(of.y, block, y);
      blocks.load(op.dy, block, dy);
      blocks.multiply_by_transposed(block, dy, value_panels[lane], dscores);
      for (Index row = 0; row < block.queries.size(); ++row) {
        const Index number = blocks.number_of(block, row);
        const T along = row_sum<T>(of.value_depth, [a = y.row(lane, row), b = dy.row(lane, row)](
                                                       Index i) { return a[i] * b[i]; });
        T* shares = blocks.scores().row(lane, row);
        T* gradient = dscores.row(lane, row);
        row_exp(shares, log_sums[number], shares, keys);
        for (Index key = 0; of.dropout.probability > 0 && key < block.keys; ++key)
          kept[key] = draws.factor(number * of.keys + key);
#pragma omp simd
        for (Index key = 0; key < keys; ++key) {
          gradient[key] = shares[key] * (gradient[key] * kept[key] - along) * scale;
          shares[key] *= kept[key];
        }
      }
      blocks.sum_over_keys(block, dscores, blocks.keys(), dq);
      blocks.store(dq, block, op.dq);
      blocks.add_over_queries(block, dscores, blocks.queries(), dk);
      blocks.add_over_queries(block, blocks.scores(), dy, dv);
    });
    blocks.store(dk, key_head, op.dk);
    blocks.store(dv, key_head, op.dv);
  });
}

template struct AttentionKernels<float>;
template struct AttentionKernels<double>;

}  // namespace mantissa::cpu
