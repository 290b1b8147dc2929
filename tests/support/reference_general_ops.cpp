#include "tests/support/reference_general_ops.hpp"

#include <map>
#include <numeric>

namespace mantissa::test {
namespace {

template <class Visit>
void for_each_position(const std::vector<Index>& extents, const Visit& visit) {
  const Index count = std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies());
  for (Index number = 0; number < count; ++number) {
    std::vector<Index> place(extents.size());
    Index rest = number;
    for (std::size_t axis = extents.size(); axis-- > 0; rest /= extents[axis])
      place[axis] = rest % extents[axis];
    visit(place, number);
  }
}

Index element_of(const Strided& of, const std::vector<Index>& place) {
  return std::inner_product(place.begin(), place.end(), of.strides.begin(), of.offset);
}

double one_if(bool holds) {
  return holds ? 1 : 0;
}

/// The value, and its slope in each operand.
std::array<double, 4> with_slopes(Function function, double a, double b, double c) {
  const double larger = (one_if(a > b) + one_if(a >= b)) / 2;
  switch (function) {
    case Function::Copy: break;
    case Function::Add: return {a + b, 1, 1};
    case Function::Subtract: return {a - b, 1, -1};
    case Function::Multiply: return {a * b, b, a};
    case Function::Divide: return {a / b, 1 / b, -a / (b * b)};
    case Function::Power:
      return {std::pow(a, b), b * std::pow(a, b - 1), std::pow(a, b) * std::log(a)};
    case Function::Maximum: return {std::max(a, b), larger, 1 - larger};
    case Function::Minimum: return {std::min(a, b), 1 - larger, larger};
    case Function::Less: return {one_if(a < b)};
    case Function::LessOrEqual: return {one_if(a <= b)};
    case Function::Equal: return {one_if(a == b)};
    case Function::NotEqual: return {one_if(a != b)};
    case Function::Where: return {a == 0 ? c : b, 0, one_if(a != 0), one_if(a == 0)};
    case Function::Clamp: return {a < b ? b : std::min(a, c), one_if(b <= a && a <= c)};
    case Function::Exp: return {std::exp(a), std::exp(a)};
    case Function::Log: return {std::log(a), 1 / a};
    case Function::Sin: return {std::sin(a), std::cos(a)};
    case Function::Cos: return {std::cos(a), -std::sin(a)};
    case Function::Abs: return {std::abs(a), one_if(a > 0) - one_if(a < 0)};
    case Function::Erf: return {std::erf(a), 2 / std::sqrt(std::numbers::pi) / std::exp(a * a)};
    case Function::Softplus: return {std::log(1 + std::exp(a)), 1 / (1 + std::exp(-a))};
    case Function::LeakyRelu:
      return {std::max(a, 0.0) + b * std::min(a, 0.0), a > 0 ? 1 : b, std::min(a, 0.0)};
    case Function::Elu: return {a > 0 ? a : b * (std::exp(a) - 1), a > 0 ? 1 : b * std::exp(a)};
  }
  return {a, 1};
}

double sum_of_exponentials(std::span<const double> values) {
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                               [](double value) { return std::exp(value); });
}

}  // namespace

double GeneralReference::get(const Strided& of, const Place& place) const {
  return of.tensor == no_tensor ? of.constant : v_[of.tensor].at(element_of(of, place));
}

void GeneralReference::put(const Strided& of, const Place& place, double value) {
  put(of.tensor, element_of(of, place), value);
}

void GeneralReference::put(TensorId id, Index element, double value) {
  v_[id].at(element) = stored_as(program_[id].type, value);
}

void GeneralReference::put_all(TensorId id, const std::vector<double>& values) {
  for (Index i = 0; id != no_tensor && i < std::ssize(values); ++i) put(id, i, values[i]);
}

double GeneralReference::kept_share(const op::DropoutMask& mask, Index place) const {
  if (mask.probability == 0) return 1;
  const RandomStream random(mask.seed, Draw::Dropout, static_cast<Index>(v_[mask.clock][0]));
  return random.uniform(mask.node * (Index{1} << 42) + place) < mask.probability
             ? 0
             : 1 / (1 - mask.probability);
}

void GeneralReference::operator()(const op::Map& op) {
  for_each_position(op.extents, [&](const Place& at, Index) {
    const auto results = with_slopes(op.function, get(op.operands[0], at), get(op.operands[1], at),
                                     get(op.operands[2], at));
    put(op.out, at,
        op.gradient_of < 0 ? results[0] : results.at(1 + op.gradient_of) * get(op.dy, at));
  });
}

void GeneralReference::operator()(const op::Reduce& op) {
  std::map<Index, std::vector<double>> terms;
  for_each_position(op.extents, [&](const Place& at, Index) {
    terms[element_of(op.out, at)].push_back(get(op.x, at));
  });
  for (const auto& [element, all] : terms)
    put(op.out.tensor, element,
        op.factor * (op.kind == op::Reduction::Sum ? std::accumulate(all.begin(), all.end(), 0.0)
                                                   : *std::max_element(all.begin(), all.end())));
}

void GeneralReference::operator()(const op::Resample& op) {
  const std::vector<double>& table = v_[op.table];
  for_each_position({op.outer, op.to, op.inner}, [&](const Place& at, Index number) {
    double sum = 0;
    for (auto pair = static_cast<Index>(table[at[1]]); pair < static_cast<Index>(table[at[1] + 1]);
         ++pair)
      sum +=
          table[op.to + 2 * pair + 2] *
          v_[op.x][(at[0] * op.from + static_cast<Index>(table[op.to + 2 * pair + 1])) * op.inner +
                   at[2]];
    put(op.y, number, sum);
  });
}

void GeneralReference::operator()(const op::Dropout& op) {
  for_each_position(op.extents, [&](const Place& at, Index number) {
    put(op.y, at, get(op.x, at) * kept_share(op.mask, number));
  });
}

void GeneralReference::operator()(const op::Augment& op) {
  const Shape shape = program_[op.x].shape;
  for_each_position({shape.n, shape.h, shape.w, shape.c}, [&](const Place& at, Index number) {
    const op::Augment::Move move = op.move_of(static_cast<Index>(v_[op.clock][0]), at[0]);
    const Index row = at[1] + move.down;
    const Index column = (move.is_flipped ? shape.w - 1 - at[2] : at[2]) + move.across;
    const bool is_inside = row >= 0 && row < shape.h && column >= 0 && column < shape.w;
    put(op.y, number,
        is_inside ? v_[op.x][((at[0] * shape.h + row) * shape.w + column) * shape.c + at[3]] : 0);
  });
}

void GeneralReference::operator()(const op::Embed& op) {
  const Index width = program_[op.table].shape.c;
  for (Index i = 0; i < std::ssize(v_[op.y]); ++i)
    put(op.y, i, v_[op.table][static_cast<Index>(v_[op.indices][i / width]) * width + i % width]);
}

void GeneralReference::operator()(const op::EmbedBackward& op) {
  const Index width = program_[op.dtable].shape.c;
  std::vector<double> sums(v_[op.dtable].size());
  for (Index i = 0; i < std::ssize(v_[op.dy]); ++i) {
    const auto row = static_cast<Index>(v_[op.indices][i / width]);
    if (row != op.padding_row) sums[row * width + i % width] += v_[op.dy][i];
  }
  put_all(op.dtable, sums);
}

std::pair<std::vector<double>, double> GeneralReference::standard_row(const op::RowNormTerms& terms,
                                                                      TensorId x, Index row) const {
  const Index width = program_[x].shape.c;
  std::vector<double> values(v_[x].begin() + row * width, v_[x].begin() + (row + 1) * width);
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(width);
  for (double& value : values) value -= terms.subtracts_mean ? mean : 0;
  const double deviation =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                    static_cast<double>(width) +
                terms.epsilon);
  for (double& value : values) value /= deviation;
  return {values, deviation};
}

void GeneralReference::operator()(const op::RowNorm& op) {
  const Shape shape = program_[op.x].shape;
  for (Index row = 0; row < shape.pixels(); ++row) {
    const std::vector<double> standard = standard_row(op.terms, op.x, row).first;
    for (Index c = 0; c < shape.c; ++c)
      put(op.y, row * shape.c + c,
          standard[c] * (op.terms.gamma == no_tensor ? 1 : v_[op.terms.gamma][c]) +
              (op.terms.beta == no_tensor ? 0 : v_[op.terms.beta][c]));
  }
}

void GeneralReference::operator()(const op::RowNormBackward& op) {
  const Shape shape = program_[op.x].shape;
  std::vector<double> dgamma(shape.c);
  std::vector<double> dbeta(shape.c);
  for (Index row = 0; row < shape.pixels(); ++row) {
    const auto [standard, deviation] = standard_row(op.terms, op.x, row);
    std::vector<double> weighted(shape.c);
    for (Index c = 0; c < shape.c; ++c) {
      const double dy = v_[op.dy][row * shape.c + c];
      dgamma[c] += dy * standard[c];
      dbeta[c] += dy;
      weighted[c] = dy * (op.terms.gamma == no_tensor ? 1 : v_[op.terms.gamma][c]);
    }
    const double sum =
        op.terms.subtracts_mean ? std::accumulate(weighted.begin(), weighted.end(), 0.0) : 0;
    const double along =
        std::inner_product(weighted.begin(), weighted.end(), standard.begin(), 0.0);
    for (Index c = 0; c < shape.c; ++c)
      put(op.dx, row * shape.c + c,
          (weighted[c] - (sum + standard[c] * along) / static_cast<double>(shape.c)) / deviation);
  }
  put_all(op.dgamma, dgamma);
  put_all(op.dbeta, dbeta);
}

void GeneralReference::operator()(const op::Softmax& op) {
  const Index width = program_[op.x].shape.c;
  for (Index first = 0; first < std::ssize(v_[op.x]); first += width) {
    const double total = sum_of_exponentials(std::span(v_[op.x]).subspan(first, width));
    for (Index i = first; i < first + width; ++i)
      put(op.y, i, op.is_log ? v_[op.x][i] - std::log(total) : std::exp(v_[op.x][i]) / total);
  }
}

void GeneralReference::operator()(const op::SoftmaxBackward& op) {
  const Index width = program_[op.y].shape.c;
  const std::vector<double>& y = v_[op.y];
  const std::vector<double>& dy = v_[op.dy];
  for (Index first = 0; first < std::ssize(y); first += width) {
    double total = 0;
    for (Index i = first; i < first + width; ++i) total += dy[i] * (op.is_log ? 1 : y[i]);
    for (Index i = first; i < first + width; ++i)
      put(op.dx, i, op.is_log ? dy[i] - std::exp(y[i]) * total : y[i] * (dy[i] - total));
  }
}

std::vector<double> GeneralReference::scores_of(const op::AttentionTerms& terms,
                                                const Place& query) const {
  std::vector<double> scores(terms.keys);
  for (Index key = 0; key < terms.keys; ++key) {
    for (Index d = 0; d < terms.depth; ++d)
      scores[key] += terms.scale * get(terms.q, {query[0], query[1], query[2], d}) *
                     get(terms.k, {query[0], query[1] * terms.key_heads / terms.heads, key, d});
    const double mask = get(terms.mask, {query[0], query[1], query[2], key});
    const bool is_boolean =
        terms.mask.tensor != no_tensor && program_[terms.mask.tensor].type == DType::U8;
    scores[key] += is_boolean ? std::log(mask) : mask;
    if (terms.is_causal && key > query[2]) scores[key] = -HUGE_VAL;
  }
  return scores;
}

void GeneralReference::operator()(const op::Attention& op) {
  const op::AttentionTerms& of = op.terms;
  for_each_position({of.batch, of.heads, of.queries}, [&](const Place& query, Index number) {
    const std::vector<double> scores = scores_of(of, query);
    const double total = sum_of_exponentials(scores);
    put(of.log_sums, number, total > 0 ? std::log(total) : 0);
    for (Index d = 0; d < of.value_depth; ++d) {
      double sum = 0;
      for (Index key = 0; key < of.keys && total > 0; ++key)
        sum += std::exp(scores[key]) / total * kept_share(of.dropout, number * of.keys + key) *
               get(of.v, {query[0], query[1] * of.key_heads / of.heads, key, d});
      put(of.y, {query[0], query[1], query[2], d}, sum);
    }
  });
}

void GeneralReference::operator()(const op::AttentionBackward& op) {
  const op::AttentionTerms& of = op.terms;
  std::map<TensorId, std::vector<double>> sums;
  for (const Strided& each : {op.dq, op.dk, op.dv})
    sums[each.tensor].resize(v_[each.tensor].size());
  const auto add = [&](const Strided& to, const Place& at, double value) {
    sums[to.tensor][element_of(to, at)] += value;
  };
  for_each_position({of.batch, of.heads, of.queries}, [&](const Place& query, Index number) {
    const std::vector<double> scores = scores_of(of, query);
    for (Index key = 0; key < of.keys; ++key) {
      const auto of_query = [&](Index d) { return Place{query[0], query[1], query[2], d}; };
      const auto of_key = [&](Index d) {
        return Place{query[0], query[1] * of.key_heads / of.heads, key, d};
      };
      const double share = std::exp(scores[key] - v_[of.log_sums][number]);
      const double kept = kept_share(of.dropout, number * of.keys + key);
      double dscore = 0;
      for (Index d = 0; d < of.value_depth; ++d) {
        const double dy = get(op.dy, of_query(d));
        add(op.dv, of_key(d), share * kept * dy);
        dscore += share * dy * (kept * get(of.v, of_key(d)) - get(of.y, of_query(d))) * of.scale;
      }
      for (Index d = 0; d < of.depth; ++d) {
        add(op.dq, of_query(d), dscore * get(of.k, of_key(d)));
        add(op.dk, of_key(d), dscore * get(of.q, of_query(d)));
      }
    }
  });
  for (const auto& [id, values] : sums) put_all(id, values);
}

}  // namespace mantissa::test
