// An exported graph's tensors by name. In-place ops become plain ones here: a write through a view
// gives its base a new value, and the other views of that base follow.
#pragma once

#include "core/models/graph_writer.hpp"

namespace mantissa::pt2 {

class Variables {
 public:
  explicit Variables(GraphWriter& writer) : writer_(writer) {}

  bool contains(const std::string& name) const { return entries_.contains(name); }
  /// Throws `std::out_of_range` for an unknown name.
  Traced read(const std::string& name);
  /// If `value` is a view of the variable `source`, the two share their memory from now on.
  void define(const std::string& name, Traced value, const std::string& source = {});
  /// Throws `InputError`, with a clause, if it is a view that cannot be written back.
  void write(const std::string& name, const Traced& value);
  /// The name of the variable that owns its memory.
  const std::string& base_of(const std::string& name) const { return entries_.at(name).base; }

 private:
  using Views = std::vector<std::shared_ptr<const OpDef>>;

  struct Entry {
    Traced value;
    std::string base;
    Views views;                  ///< From the base to this.
    std::size_t base_serial = 0;  ///< Of the base's value that `value` was made from.
  };

  /// `whole`, with the part that `view` shows replaced.
  Traced written_back(const Traced& whole, const OpDef& view, const Traced& part);

  GraphWriter& writer_;
  std::map<std::string, Entry> entries_;
};

}  // namespace mantissa::pt2
