// Ops that pick or combine places along an axis: indexing, rolling, and running sums.
#include <numeric>

#include "core/models/pt2/call.hpp"

namespace mantissa::pt2 {
namespace {

Index place_within(double index, Index extent) {
  const auto length = static_cast<double>(extent);
  ops::require(index >= -length && index < length, "its index {} lies outside a dimension of {}",
               index, extent);
  return static_cast<Index>(index < 0 ? index + length : index);
}

/// Every place of an axis in turn.
Dims all_places(Index extent) {
  ops::require(static_cast<double>(extent) <= Constant::max_values,
               "it works along an axis of {} values", extent);
  Dims places(extent);
  std::iota(places.begin(), places.end(), Index{0});
  return places;
}

/// Whether it only counts along its first axis, as `arange(batch)[:, None]` does.
bool counts_along_first_axis(const Constant& index, Index extent) {
  if (index.dims.empty() || index.dims[0] != extent || numel(index.varying()) != extent)
    return false;
  const std::vector<double> values = index.values();
  const Dims places = all_places(extent);
  return index.varying()[0] == extent && std::equal(values.begin(), values.end(), places.begin());
}

/// Rows of x by indices that are known only when the model runs.
Traced looked_up(const Call& call, const Traced& x, const Traced& indices, Index padding_row = -1) {
  GraphWriter& writer = call.writer;
  ops::require(indices.kind == DType::I32 && x.rank() > 0, "its indices are not integers");
  const Traced table = writer.view(writer.converted(x, DType::F32),
                                   {x.dims[0], numel(x.dims) / std::max<Index>(1, x.dims[0])});
  const Traced rows = writer.apply(std::make_shared<ops::Embedding>(padding_row), {table, indices});
  return writer.converted(writer.view(rows, call.result().dims), x.kind);
}

/// `indices` are for the axes of x from `first` on.
Traced indexed(const Call& call, const Traced& x, std::size_t first,
               const std::vector<Traced>& indices) {
  GraphWriter& writer = call.writer;
  if (first == 0 && indices.size() == 1 && !indices[0].constant)
    return looked_up(call, x, indices[0]);
  std::vector<Dims> shapes;
  for (const Traced& index : indices) {
    ops::require(index.constant && index.kind == DType::I32,
                 "its indices depend on the input, or are a mask");
    shapes.push_back(index.dims);
  }
  const Dims common = broadcast(shapes);
  std::vector<Constant> constants;
  constants.reserve(indices.size());
  for (const Traced& index : indices)
    constants.push_back(index.constant.value_or(Constant({}, {0})).expanded(common));
  // An index that walks the batch in step with the result's leaves that axis as it is.
  Dims picked = common;
  if (constants.size() > 1 && counts_along_first_axis(constants[0], x.dims.at(first)) &&
      std::all_of(constants.begin() + 1, constants.end(),
                  [](const Constant& other) { return other.varying()[0] == 1; })) {
    constants.erase(constants.begin());
    picked[0] = 1;
    ++first;
  }
  ops::require(first + constants.size() <= x.rank() && count_of(picked) <= Constant::max_values,
               "it has too many indices");
  Dims places;
  for_each_place(picked, [&](Constant::Place place) {
    Index& flat = places.emplace_back();
    for (std::size_t number = 0; number < constants.size(); ++number)
      flat = flat * x.dims[first + number] +
             place_within(constants[number].at(place), x.dims[first + number]);
  });
  Dims merged = x.dims;
  const auto begin = merged.begin() + static_cast<Index>(first);
  *begin = numel({begin, begin + std::ssize(constants)});
  merged.erase(begin + 1, begin + std::ssize(constants));
  return writer.view(writer.take(writer.view(x, merged), first, places), call.result().dims);
}

Traced indexed_by_list(const Call& call) {
  std::size_t first = 0;
  std::vector<Traced> indices;
  for (const std::optional<Traced>& index : call.optional_tensors("indices")) {
    ops::require(index || indices.empty(), "its indices are not for neighbouring dimensions");
    index ? indices.push_back(*index) : static_cast<void>(++first);
  }
  ops::require(!indices.empty(), "it has no indices");
  return indexed(call, call.self(), first, indices);
}

Traced gathered(const Call& call) {
  const Traced x = call.self();
  const Traced index = call.tensor("index");
  const std::size_t axis = call.axis("dim", x.rank());
  const Dims& dims = call.result().dims;
  if (const std::optional<double> value = x.constant ? x.constant->scalar() : std::nullopt)
    return call.writer.constant(Constant::filled(dims, *value, x.kind));
  if (!index.constant) throw InputError("its indices depend on the input");
  const Dims varying = index.constant->varying();
  ops::require(varying.size() == x.rank() && numel(varying) == dims.at(axis),
               "its indices differ from row to row");
  Dims places;
  for (const double place : index.constant->values())
    places.push_back(place_within(place, x.dims[axis]));
  return call.writer.take(x, axis, places);
}

Traced rolled(const Call& call) {
  Traced x = call.self();
  const Dims shifts = call.integers("shifts");
  const AxisOrder axes = call.axes("dims", x.rank());
  ops::require(axes.size() == shifts.size(), "it needs its dims");
  for (std::size_t number = 0; number < axes.size(); ++number) {
    const Index extent = x.dims[axes[number]];
    Dims places = all_places(extent);
    for (Index& place : places) place = ((place - shifts[number]) % extent + extent) % extent;
    x = call.writer.take(x, axes[number], places);
  }
  return x;
}

Traced flipped(const Call& call) {
  Traced x = call.self();
  for (const std::size_t axis : call.axes("dims", x.rank())) {
    const Dims places = all_places(x.dims[axis]);
    x = call.writer.take(x, axis, {places.rbegin(), places.rend()});
  }
  return x;
}

Traced summed_up(const Call& call) {
  constexpr Index max_length = 4096;  // Its table grows with the square.
  const Traced x = call.writer.converted(call.self(), call.result_kind());
  const std::size_t axis = call.axis("dim", x.rank());
  if (x.constant && !call.writer.grows_with_batch(x.dims[axis])) {
    Dims varying = x.constant->varying();
    varying[axis] = x.dims[axis];
    std::vector<double> sums;
    const Index stride = row_major_strides(varying)[axis];
    return call.writer.constant(Constant::generate(
        x.dims, varying,
        [&](Constant::Place place) {
          return sums.emplace_back(x.constant->at(place) +
                                   (place[axis] > 0 ? sums[sums.size() - stride] : 0));
        },
        x.kind));
  }
  ops::require(x.dims[axis] <= max_length, "it runs over more than {} values", max_length);
  ops::AxisMix mix(x.dims[axis]);
  for (Index row = 0; row < x.dims[axis]; ++row) {
    for (Index source = 0; source <= row; ++source) mix[row].emplace_back(source, 1);
  }
  return call.writer.resample(x, axis, mix, Autocast::Fp32);
}

Traced differences(const Call& call) {
  GraphWriter& writer = call.writer;
  std::vector parts{call.self()};
  ops::require(call.integer("n", 1) == 1, "only n=1 is supported");
  const std::size_t axis = call.axis("dim", parts[0].rank(), -1);
  if (const auto before = call.optional_tensor("prepend")) parts.insert(parts.begin(), *before);
  if (const auto after = call.optional_tensor("append")) parts.push_back(*after);
  const Traced x = writer.concat(parts, axis);
  const Index count = x.dims[axis] - 1;
  return writer.pointwise(Function::Subtract,
                          {writer.slice(x, {axis, 1, count}), writer.slice(x, {axis, 0, count})},
                          call.result_kind());
}

Traced triangle(const Call& call) {
  const Traced x = call.self();
  ops::require(x.rank() >= 2, "it takes matrices");
  const Dims dims(x.dims.end() - 2, x.dims.end());
  const Index diagonal = call.integer("diagonal", 0);
  const bool is_lower = call.node.name.starts_with("tril");
  const Constant is_kept = Constant::generate(
      dims, dims,
      [&](Constant::Place place) {
        return (is_lower ? place[1] - place[0] <= diagonal : place[1] - place[0] >= diagonal) ? 1
                                                                                              : 0;
      },
      DType::U8);
  return call.writer.pointwise(Function::Where, {call.writer.constant(is_kept), x, 0.0}, x.kind);
}

}  // namespace

void add_index_ops(Translators& ops) {
  ops.add("embedding", [](const Call& call) {
    ops::require(!call.flag("scale_grad_by_freq", false), "scale_grad_by_freq is not supported");
    return looked_up(call, call.tensor("weight"), call.tensor("indices"),
                     call.integer("padding_idx", -1));
  });
  ops.add("index", indexed_by_list);
  ops.add("index_select", [](const Call& call) {
    return indexed(call, call.self(), call.axis("dim", call.self().rank()), {call.tensor("index")});
  });
  ops.add("gather", gathered);
  ops.add("roll", rolled);
  ops.add("flip", flipped);
  ops.add("cumsum", summed_up);
  ops.add("diff", differences);
  ops.add("tril triu", triangle);
}

}  // namespace mantissa::pt2
