#include "core/models/pt2/variables.hpp"

#include <numeric>
#include <utility>

#include "core/graph/ops/shape_checks.hpp"

namespace mantissa::pt2 {

Traced Variables::read(const std::string& name) {
  Entry& entry = entries_.at(name);
  const Traced& base = entries_.at(entry.base).value;
  if (entry.base != name && std::exchange(entry.base_serial, base.serial) != base.serial) {
    entry.value = base;
    for (const auto& view : entry.views) entry.value = writer_.apply(view, {entry.value});
  }
  return entry.value;
}

void Variables::define(const std::string& name, Traced value, const std::string& source) {
  constexpr std::size_t max_views = 64;
  Entry entry{std::move(value), name};
  if (const auto found = entries_.find(source);
      found != entries_.end() && found->second.views.size() < max_views) {
    Views views;
    const Traced* step = &entry.value;
    const auto is_copy = [&] {
      return step->made_by<ops::View>() != nullptr && step->made_by<ops::View>()->pytorch_copies();
    };
    for (; step->serial != found->second.value.serial && step->base && !is_copy() &&
           views.size() < max_views;
         step = step->base.get())
      views.push_back(step->op);
    if (step->serial == found->second.value.serial) {
      entry.base = found->second.base;
      entry.views = found->second.views;
      entry.views.insert(entry.views.end(), views.rbegin(), views.rend());
      entry.base_serial = entries_.at(entry.base).value.serial;
    }
  }
  entries_.emplace(name, std::move(entry));
}

void Variables::write(const std::string& name, const Traced& value) {
  Entry& entry = entries_.at(name);
  std::vector wholes{entries_.at(entry.base).value};
  for (const auto& view : entry.views) wholes.push_back(writer_.apply(view, {wholes.back()}));
  Traced written = value;
  for (std::size_t step = entry.views.size(); step-- > 0;)
    written = written_back(wholes[step], *entry.views[step], written);
  entry.base_serial = written.serial;
  entries_.at(entry.base).value = std::move(written);
  entry.value = value;
}

Traced Variables::written_back(const Traced& whole, const OpDef& view, const Traced& part) {
  if (dynamic_cast<const ops::View*>(&view) != nullptr) return writer_.view(part, whole.dims);
  if (const auto* permute = dynamic_cast<const ops::Permute*>(&view))
    return writer_.permute(part, ops::Permute::inverse(permute->axes()));
  const auto* slice = dynamic_cast<const ops::Slice*>(&view);
  if (slice == nullptr) throw InputError("it writes to an expanded tensor");
  const auto [axis, start, count, step] = slice->part();
  const Index extent = whole.dims[axis];
  if (step > 1) {
    ops::require(static_cast<double>(extent) <= Constant::max_values,
                 "it writes along an axis of {} values", extent);
    Dims places(extent);
    std::iota(places.begin(), places.end(), Index{0});
    for (Index number = 0; number < count; ++number)
      places[start + number * step] = extent + number;
    return writer_.take(writer_.concat({whole, part}, axis), axis, places);
  }
  std::vector parts{part};
  if (start > 0) parts.insert(parts.begin(), writer_.slice(whole, {axis, 0, start}));
  if (start + count < extent)
    parts.push_back(writer_.slice(whole, {axis, start + count, extent - start - count}));
  return writer_.concat(parts, axis);
}

}  // namespace mantissa::pt2
