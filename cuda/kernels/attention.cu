// Fused attention for any type, mask and size, without tensor cores. A block takes a tile of one
// result, and computes the scores that it needs tile by tile. So there are no atomics.
#include "cuda/kernels/strided.cuh"

namespace mantissa::cuda {
namespace {

constexpr int tile_side = 32;
/// A block's threads form a square, and each holds two by two scores.
constexpr int tile_threads = 16;
constexpr int tile_share = tile_side / tile_threads;
/// A block computes so many columns of its result.
constexpr int result_slabs = 2;

/// One column more, so that a column's values lie in different banks.
template <class T>
using PaddedTile = std::array<std::array<T, tile_side + 1>, tile_side>;

template <class T>
using Share = std::array<std::array<T, tile_share>, tile_share>;

/// Calls `visit(i, j, row in the tile, column in the tile)` for this thread's share.
template <class Visit>
__device__ void for_each_in_share(const Visit& visit) {
  const auto thread = static_cast<int>(threadIdx.x);
  for_each_lane<tile_share>([&](int i) {
    for_each_lane<tile_share>([&](int j) {
      visit(i, j, thread / tile_threads + i * tile_threads,
            thread % tile_threads + j * tile_threads);
    });
  });
}

/// A tensor over (batch, head, row, column).
struct HeadMatrices {
  HeadMatrices() = default;
  HeadMatrices(const Binding& binding, const Strided& of, Index height, Index width)
      : values(binding.values(of.tensor)), offset(of.offset), rows(height), columns(width) {
    std::copy(of.strides.begin(), of.strides.end(), strides.begin());
  }

  __device__ Index at(Index example, Index head, Index row, Index column) const {
    return offset + example * strides[0] + head * strides[1] + row * strides[2] +
           column * strides[3];
  }

  /// What lies outside the matrix is zero.
  template <class T>
  __device__ void fetch(Index example, Index head, Index first_row, Index first_column,
                        PaddedTile<T>& tile) const {
    for_each_in_share([&](int, int, int row, int column) {
      const bool is_inside = first_row + row < rows && first_column + column < columns;
      tile[row][column] =
          is_inside ? load_one<T>(values, at(example, head, first_row + row, first_column + column))
                    : T{0};
    });
  }

  Values values;
  std::array<Index, 4> strides{};
  Index offset = 0;
  Index rows = 0;
  Index columns = 0;
};

/// A tile of one head's scores.
struct ScoreTile {
  Index example, head, key_head, first_query, first_key;
};

template <class T>
struct AttentionInputs {
  AttentionInputs(const Binding& binding, const op::AttentionTerms& terms)
      : heads(terms.heads),
        key_heads(terms.key_heads),
        scale(static_cast<T>(terms.scale)),
        is_causal(terms.is_causal),
        q(binding, terms.q, terms.queries, terms.depth),
        k(binding, terms.k, terms.keys, terms.depth),
        v(binding, terms.v, terms.keys, terms.value_depth),
        y(binding, terms.y, terms.queries, terms.value_depth),
        mask(binding, terms.mask, terms.queries, terms.keys),
        log_sums(binding.data<T>(terms.log_sums)),
        dropout(terms.dropout),
        clock(binding.data<StepClock>(terms.dropout.clock)) {}

  __device__ Index group() const { return heads / key_heads; }
  __device__ Index number_of(const ScoreTile& tile, int row) const {
    return (tile.example * heads + tile.head) * q.rows + tile.first_query + row;
  }
  __device__ Index keys_seen(Index first_query) const {
    return is_causal ? std::min(k.rows, first_query + tile_side) : k.rows;
  }

  /// The queries' rows of `left` times the keys' rows of `right`. The whole block must call it.
  __device__ static Share<T> products(const HeadMatrices& left, const HeadMatrices& right,
                                      const ScoreTile& tile, std::array<PaddedTile<T>, 2>& shared) {
    Share<T> sums{};
    for (Index first = 0; first < left.columns; first += tile_side) {
      __syncthreads();
      left.fetch(tile.example, tile.head, tile.first_query, first, shared[0]);
      right.fetch(tile.example, tile.key_head, tile.first_key, first, shared[1]);
      __syncthreads();
      for (int d = 0; d < tile_side; ++d)
        for_each_in_share([&](int i, int j, int row, int column) {
          sums[i][j] += shared[0][row][d] * shared[1][column][d];
        });
    }
    return sums;
  }

  /// Minus infinity where a query does not see a key.
  __device__ T masked(const ScoreTile& tile, int row, int column, T product) const {
    constexpr T hidden = -std::numeric_limits<T>::infinity();
    const Index query = tile.first_query + row;
    const Index key = tile.first_key + column;
    if (query >= q.rows || key >= k.rows || (is_causal && key > query)) return hidden;
    if (mask.values.data == nullptr) return product * scale;
    const T term = load_any<T, 1>(mask.values, mask.at(tile.example, tile.head, query, key))[0];
    if (mask.values.type != DType::U8) return product * scale + term;
    return term != 0 ? product * scale : hidden;
  }

  Index heads, key_heads;
  T scale;
  bool is_causal;
  HeadMatrices q, k, v, y, mask;
  T* log_sums;
  op::DropoutMask dropout;
  const StepClock* clock;
};

/// A softmax's denominator, as `total` times exp(`largest`).
template <class T>
struct Denominator {
  T largest = -std::numeric_limits<T>::infinity();
  T total = 0;

  __device__ void add(T exponent, T factor) {
    if (exponent == -std::numeric_limits<T>::infinity()) return;
    const T larger = largest > exponent ? largest : exponent;
    total = total * std::exp(largest - larger) + factor * std::exp(exponent - larger);
    largest = larger;
  }
};

template <class T>
struct LogSumsKernel {
  AttentionInputs<T> in;

  __device__ void operator()() const {
    __shared__ std::array<PaddedTile<T>, 2> shared;
    const Index tiles = ceil_div(in.q.rows, tile_side);
    const Index head = blockIdx.x / tiles % in.heads;
    ScoreTile tile{blockIdx.x / tiles / in.heads, head, head / in.group(),
                   blockIdx.x % tiles * tile_side, 0};
    std::array<std::array<Denominator<T>, tile_share>, tile_share> own{};
    for (; tile.first_key < in.keys_seen(tile.first_query); tile.first_key += tile_side) {
      const Share<T> products = in.products(in.q, in.k, tile, shared);
      for_each_in_share([&](int i, int j, int row, int column) {
        own[i][j].add(in.masked(tile, row, column, products[i][j]), 1);
      });
    }
    __syncthreads();
    for_each_in_share([&](int i, int j, int row, int column) {
      shared[0][row][column] = own[i][j].largest;
      shared[1][row][column] = own[i][j].total;
    });
    __syncthreads();
    const auto row = static_cast<int>(threadIdx.x);
    if (row >= tile_side || tile.first_query + row >= in.q.rows) return;
    Denominator<T> whole;
    for (int column = 0; column < tile_side; ++column)
      whole.add(shared[0][row][column], shared[1][row][column]);
    in.log_sums[in.number_of(tile, row)] =
        whole.total == 0 ? 0 : whole.largest + std::log(whole.total);
  }
};

/// Each query's y · dy, which the softmax's gradient subtracts.
template <class T>
struct AlongOutputKernel {
  HeadMatrices y, dy;
  Index heads, count;
  T* along;

  __device__ void operator()() const {
    for (Index i = thread_in_grid(); i < count; i += threads_in_grid()) {
      const auto value = [&](const HeadMatrices& of, Index column) {
        return load_one<T>(of.values,
                           of.at(i / y.rows / heads, i / y.rows % heads, i % y.rows, column));
      };
      T sum = 0;
      for (Index column = 0; column < y.columns; ++column)
        sum += value(y, column) * value(dy, column);
      along[i] = sum;
    }
  }
};

/// result = weights times `source`, where the weights are the probabilities or the scores'
/// gradient. With `OfKeys`, the result has a row for each key, and the weights are transposed.
template <class T, bool OfKeys, bool OfGradient>
struct AttentionSumKernel {
  AttentionInputs<T> in;
  HeadMatrices source, result, dy;
  const T* along = nullptr;

  __device__ Index result_heads() const { return OfKeys ? in.key_heads : in.heads; }

  __device__ void operator()() const {
    __shared__ std::array<PaddedTile<T>, 2> shared;
    const Index tiles = ceil_div(result.rows, tile_side);
    const Index example = blockIdx.x / tiles / result_heads();
    const Index head = blockIdx.x / tiles % result_heads();
    const Index first = blockIdx.x % tiles * tile_side;
    std::array<Share<T>, result_slabs> sums{};
    if constexpr (OfKeys) {
      for (Index own = head * in.group(); own < (head + 1) * in.group(); ++own) {
        for (Index query = in.is_causal ? first : 0; query < in.q.rows; query += tile_side)
          add_tile({example, own, head, query, first}, shared, sums);
      }
    } else {
      for (Index key = 0; key < in.keys_seen(first); key += tile_side)
        add_tile({example, head, head / in.group(), first, key}, shared, sums);
    }
    for_each_lane<result_slabs>([&](int slab) {
      for_each_in_share([&](int i, int j, int row, int column) {
        if (first + row >= result.rows || first_column(slab) + column >= result.columns) return;
        store_one(result.values, result.at(example, head, first + row, first_column(slab) + column),
                  sums[slab][i][j]);
      });
    });
  }

 private:
  __device__ static Index first_column(int slab) {
    return (Index{blockIdx.y} * result_slabs + slab) * tile_side;
  }

  __device__ Share<T> weights_of(const ScoreTile& tile,
                                 std::array<PaddedTile<T>, 2>& shared) const {
    const op::MaskDraws<T> draws(in.dropout, in.clock);
    Share<T> weights = in.products(in.q, in.k, tile, shared);
    const Share<T> dshares = OfGradient ? in.products(dy, in.v, tile, shared) : Share<T>{};
    for_each_in_share([&](int i, int j, int row, int column) {
      const T score = in.masked(tile, row, column, weights[i][j]);
      weights[i][j] = 0;
      if (score == -std::numeric_limits<T>::infinity()) return;
      const Index number = in.number_of(tile, row);
      const T share = std::exp(score - in.log_sums[number]);
      const T kept = draws.factor(number * in.k.rows + tile.first_key + column);
      weights[i][j] =
          OfGradient ? share * (dshares[i][j] * kept - along[number]) * in.scale : share * kept;
    });
    return weights;
  }

  __device__ void add_tile(const ScoreTile& tile, std::array<PaddedTile<T>, 2>& shared,
                           std::array<Share<T>, result_slabs>& sums) const {
    const Share<T> weights = weights_of(tile, shared);
    for_each_lane<result_slabs>([&](int slab) {
      if (first_column(slab) >= result.columns) return;
      __syncthreads();
      for_each_in_share([&](int i, int j, int row, int column) {
        (OfKeys ? shared[0][column][row] : shared[0][row][column]) = weights[i][j];
      });
      source.fetch(tile.example, OfKeys ? tile.head : tile.key_head,
                   OfKeys ? tile.first_query : tile.first_key, first_column(slab), shared[1]);
      __syncthreads();
      for (int term = 0; term < tile_side; ++term)
        for_each_in_share([&](int i, int j, int row, int column) {
          sums[slab][i][j] += shared[0][row][term] * shared[1][term][column];
        });
    });
  }
};

template <class T, bool OfKeys, bool OfGradient>
void add_attention_sum(Binding& binding, const op::AttentionTerms& terms,
                       const AttentionSumKernel<T, OfKeys, OfGradient>& kernel) {
  add_kernel(binding,
             {terms.batch * (OfKeys ? terms.key_heads : terms.heads) *
                  ceil_div(kernel.result.rows, tile_side),
              ceil_div(kernel.result.columns, Index{result_slabs} * tile_side)},
             kernel);
}

}  // namespace

void bind(Binding& binding, const op::Attention& op) {
  const op::AttentionTerms& terms = op.terms;
  with_wide(binding[terms.y.tensor].type, [&]<class T>(std::type_identity<T>) {
    const AttentionInputs<T> in(binding, terms);
    add_kernel(binding, {terms.batch * terms.heads * ceil_div(terms.queries, tile_side)},
               LogSumsKernel<T>{in});
    add_attention_sum<T, false, false>(binding, terms, {in, in.v, in.y, {}});
  });
}

void bind(Binding& binding, const op::AttentionBackward& op) {
  const op::AttentionTerms& terms = op.terms;
  const Index rows = terms.batch * terms.heads * terms.queries;
  with_wide(binding[terms.y.tensor].type, [&]<class T>(std::type_identity<T>) {
    const AttentionInputs<T> in(binding, terms);
    const auto like = [&](const HeadMatrices& primal, const Strided& gradient) {
      return HeadMatrices(binding, gradient, primal.rows, primal.columns);
    };
    const HeadMatrices dy = like(in.y, op.dy);
    T* along = binding.take<T>(rows);
    add_kernel(binding, grid_for(binding, rows),
               AlongOutputKernel<T>{in.y, dy, terms.heads, rows, along});
    add_attention_sum<T, false, true>(binding, terms, {in, in.k, like(in.q, op.dq), dy, along});
    add_attention_sum<T, true, true>(binding, terms, {in, in.q, like(in.k, op.dk), dy, along});
    add_attention_sum<T, true, false>(binding, terms, {in, dy, like(in.v, op.dv), dy});
  });
}

}  // namespace mantissa::cuda
