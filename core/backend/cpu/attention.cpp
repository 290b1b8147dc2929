// Fused attention. A task is one head of keys in one example, and it holds the scores of only a
// block of queries at a time.
#include "core/backend/cpu/kernels.hpp"
#include "core/backend/cpu/row_math.hpp"
#include "core/backend/cpu/tile_matmul.hpp"

namespace mantissa::cpu {
namespace {

constexpr Index block_queries = 32;

/// What the forward and the backward kernel share.
template <class T>
class AttentionBlocks {
 public:
  /// Some queries of one head, and the keys that any of them can see.
  struct Block {
    Index example, head;
    Range queries;
    Index keys;
    Index lane;
  };

  AttentionBlocks(Context& context, const op::AttentionTerms& terms)
      : context_(context),
        of_(terms),
        tasks_(terms.batch * terms.key_heads),
        rows_(std::min(block_queries, terms.queries)),
        longest_(std::max({terms.keys, terms.depth, terms.value_depth})),
        matmul_(context, tasks_, std::max(rows_, terms.keys), longest_, std::max(longest_, rows_)),
        queries_(take(rows_ * terms.depth)),
        keys_(take(terms.keys * terms.depth)),
        values_(take(terms.keys * terms.value_depth)),
        scores_(take(rows_ * terms.keys)),
        mask_(take(terms.keys)) {}

  Index rows() const { return rows_; }
  Scratch<T> take(Index length) const { return context_.take_lanes<T>(tasks_, length); }
  T* queries(Index lane) const { return queries_[lane]; }
  T* keys(Index lane) const { return keys_[lane]; }
  T* values(Index lane) const { return values_[lane]; }

  /// Calls `visit(all the keys of a head, as a block)` in parallel, with the keys and values
  /// loaded.
  template <class Visit>
  void for_each_key_head(const Visit& visit) const {
    context_.pool().run(tasks_, [&](Index task, Index lane) {
      const Block head{task / of_.key_heads, task % of_.key_heads, {0, of_.keys}, of_.keys, lane};
      load(of_.k, head, of_.depth, keys(lane));
      load(of_.v, head, of_.value_depth, values(lane));
      visit(head);
    });
  }

  /// Calls `visit(block, its masked scores)` for the queries that those keys serve.
  template <class Visit>
  void for_each_block(const Block& key_head, const Visit& visit) const {
    const Index group = of_.heads / of_.key_heads;
    const Index lane = key_head.lane;
    for (Index head = key_head.head * group; head < (key_head.head + 1) * group; ++head) {
      for_each_piece({0, of_.queries}, rows_, [&](Range some) {
        const Block block{key_head.example, head, some,
                          of_.is_causal ? std::min(some.end, of_.keys) : of_.keys, lane};
        load(of_.q, block, of_.depth, queries(lane));
        multiply(matrix(queries(lane), of_.depth), matrix(keys(lane), of_.depth, true), some.size(),
                 block.keys, of_.depth, lane, scores_[lane]);
        for (Index row = 0; row < some.size(); ++row)
          mask(block, some.begin + row, scores_[lane] + row * block.keys);
        visit(block, scores_[lane]);
      });
    }
  }

  void load(const Strided& from, const Block& block, Index depth, T* values) const {
    const auto view = context_.view<T>(from.tensor);
    for (Index row = block.queries.begin; row < block.queries.end; ++row, values += depth) {
      const Index first = first_of(from, block, row);
      view.load({first, first + depth}, values);
    }
  }

  void store(const Strided& to, const Block& block, Index depth, const T* values) const {
    const auto view = context_.view<T>(to.tensor);
    for (Index row = block.queries.begin; row < block.queries.end; ++row, values += depth) {
      const Index first = first_of(to, block, row);
      view.store({first, first + depth}, values);
    }
  }

  static StoredMatrix<T> matrix(T* values, Index stride, bool transposed = false) {
    constexpr DType type = std::is_same_v<T, double> ? DType::F64 : DType::F32;
    return {{reinterpret_cast<std::byte*>(values), type}, stride, transposed, Format::FP32};
  }

  void multiply(const StoredMatrix<T>& left, const StoredMatrix<T>& right, Index m, Index n,
                Index k, Index lane, T* out) const {
    matmul_.multiply(left, right, {0, m}, {0, n}, {0, k}, lane, out);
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

  void mask(const Block& block, Index query, T* scores) const {
    constexpr T hidden = -std::numeric_limits<T>::infinity();
    const auto scale = static_cast<T>(of_.scale);
#pragma omp simd
    for (Index key = 0; key < block.keys; ++key) scores[key] *= scale;
    if (of_.mask.tensor != no_tensor) {
      const auto view = context_.view<T>(of_.mask.tensor);
      const Index first = first_of(of_.mask, block, query);
      const Index step = of_.mask.strides[3];
      const T* terms = view.read({first, first + (block.keys - 1) * step + 1}, mask_[block.lane]);
      for (Index key = 0; key < block.keys; ++key) {
        if (view.type != DType::U8) {
          scores[key] += terms[key * step];
        } else if (terms[key * step] == 0) {
          scores[key] = hidden;
        }
      }
    }
    if (of_.is_causal && query + 1 < block.keys)
      std::fill(scores + query + 1, scores + block.keys, hidden);
  }

  Context& context_;
  const op::AttentionTerms& of_;
  Index tasks_, rows_, longest_;
  TileMatmul<T> matmul_;
  Scratch<T> queries_, keys_, values_, scores_, mask_;
};

/// Turns a row of scores into probabilities, and returns the log of their denominator.
template <class T>
T softmax_in_place(T* scores, Index keys) {
  const T largest = row_max(scores, keys);
  const T shift = largest == -std::numeric_limits<T>::infinity() ? 0 : largest;
  row_exp(scores, shift, scores, keys);
  const T total = row_sum<T>(keys, [=](Index key) { return scores[key]; });
  if (total == 0) return 0;
#pragma omp simd
  for (Index key = 0; key < keys; ++key) scores[key] /= total;
  return shift + std::log(total);
}

}  // namespace

template <class T>
void AttentionKernels<T>::run(Context& context, const op::Attention& op) {
  const op::AttentionTerms& of = op.terms;
  const AttentionBlocks<T> blocks(context, of);
  const auto results = blocks.take(blocks.rows() * of.value_depth);
  if (context.measuring()) return;

  const op::MaskDraws<T> draws(of.dropout, context.clock(of.dropout.clock));
  T* log_sums = context.view<T>(of.log_sums).direct();
  blocks.for_each_key_head([&](const auto& key_head) {
    blocks.for_each_block(key_head, [&](const auto& block, T* scores) {
      for (Index row = 0; row < block.queries.size(); ++row) {
        const Index number = blocks.number_of(block, row);
        T* shares = scores + row * block.keys;
        log_sums[number] = softmax_in_place(shares, block.keys);
        for (Index key = 0; of.dropout.probability > 0 && key < block.keys; ++key)
          shares[key] *= draws.factor(number * of.keys + key);
      }
      blocks.multiply(blocks.matrix(scores, block.keys),
                      blocks.matrix(blocks.values(block.lane), of.value_depth),
                      block.queries.size(), of.value_depth, block.keys, block.lane,
                      results[block.lane]);
      blocks.store(of.y, block, of.value_depth, results[block.lane]);
    });
  });
}

template <class T>
void AttentionKernels<T>::run(Context& context, const op::AttentionBackward& op) {
  const op::AttentionTerms& of = op.terms;
  const AttentionBlocks<T> blocks(context, of);
  const auto all_y = blocks.take(blocks.rows() * of.value_depth);
  const auto all_dy = blocks.take(blocks.rows() * of.value_depth);
  const auto all_dscores = blocks.take(blocks.rows() * of.keys);
  const auto all_dk = blocks.take(of.keys * of.depth);
  const auto all_dv = blocks.take(of.keys * of.value_depth);
  const auto parts =
      blocks.take(std::max(blocks.rows(), of.keys) * std::max(of.depth, of.value_depth));
  if (context.measuring()) return;

  const op::MaskDraws<T> draws(of.dropout, context.clock(of.dropout.clock));
  const T* log_sums = context.view<T>(of.log_sums).direct();
  const auto scale = static_cast<T>(of.scale);
  blocks.for_each_key_head([&](const auto& key_head) {
    const Index lane = key_head.lane;
    T* y = all_y[lane];
    T* dy = all_dy[lane];
    T* dscores = all_dscores[lane];
    T* part = parts[lane];
    std::fill_n(all_dk[lane], of.keys * of.depth, T{0});
    std::fill_n(all_dv[lane], of.keys * of.value_depth, T{0});
    blocks.for_each_block(key_head, [&](const auto& block, T* scores) {
      const Index rows = block.queries.size();
      const Index keys = block.keys;
      blocks.load(of.y, block, of.value_depth, y);
      blocks.load(op.dy, block, of.value_depth, dy);
      blocks.multiply(blocks.matrix(dy, of.value_depth),
                      blocks.matrix(blocks.values(lane), of.value_depth, true), rows, keys,
                      of.value_depth, lane, dscores);
      for (Index row = 0; row < rows; ++row) {
        const Index number = blocks.number_of(block, row);
        const Index first = row * of.value_depth;
        const T along =
            row_sum<T>(of.value_depth, [=](Index i) { return y[first + i] * dy[first + i]; });
        T* shares = scores + row * keys;
        T* gradient = dscores + row * keys;
        row_exp(shares, log_sums[number], shares, keys);
        for (Index key = 0; key < keys; ++key) {
          const T kept = draws.factor(number * of.keys + key);
          gradient[key] = shares[key] * (gradient[key] * kept - along) * scale;
          shares[key] *= kept;
        }
      }
      blocks.multiply(blocks.matrix(dscores, keys), blocks.matrix(blocks.keys(lane), of.depth),
                      rows, of.depth, keys, lane, part);
      blocks.store(op.dq, block, of.depth, part);
      blocks.multiply(blocks.matrix(dscores, keys, true),
                      blocks.matrix(blocks.queries(lane), of.depth), keys, of.depth, rows, lane,
                      part);
      add_to(all_dk[lane], part, keys * of.depth);
      blocks.multiply(blocks.matrix(scores, keys, true), blocks.matrix(dy, of.value_depth), keys,
                      of.value_depth, rows, lane, part);
      add_to(all_dv[lane], part, keys * of.value_depth);
    });
    blocks.store(op.dk, key_head, of.depth, all_dk[lane]);
    blocks.store(op.dv, key_head, of.value_depth, all_dv[lane]);
  });
}

template struct AttentionKernels<float>;
template struct AttentionKernels<double>;

}  // namespace mantissa::cpu
