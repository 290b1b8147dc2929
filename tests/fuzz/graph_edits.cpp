#include "tests/fuzz/graph_edits.hpp"

#include <nlohmann/json.hpp>

#include <cstdint>
#include <vector>

namespace mantissa::test {
namespace {

using Tree = nlohmann::json;

struct Original {
  ZipEntries entries;
  Tree documents;  ///< By the names of their entries.
  std::vector<Tree::json_pointer> leaves;
  /// For each key, the leaves under it, among which an op, a name or a size finds another.
  std::map<std::string, std::vector<Tree>> values;

  explicit Original(const std::string& name)
      : entries(read_zip(MANTISSA_TESTS "/models/archives/" + name + ".pt2")) {
    for (const char* entry : {"models/model.json", "data/weights/model_weights_config.json",
                              "data/constants/model_constants_config.json"})
      documents[entry] = Tree::parse(entries.at(entry));
    const Tree flat = documents.flatten();
    for (const auto& [path, value] : flat.items()) {
      const auto has = [&own = path](const char* part) {
        return own.find(part) != std::string::npos;
      };
      const bool is_ignored = has("/device/") || has("/layout") || has("/module_call_graph/") ||
                              (has("/metadata/") && !has("nn_module_stack"));
      if (!is_ignored) values[leaves.emplace_back(path).back()].push_back(value);
    }
  }
};

Tree replacement(const Original& original, const Tree::json_pointer& leaf, std::uint8_t kind,
                 std::uint8_t choice) {
  static const Tree extremes = Tree::parse(
      R"([-9223372036854775808, -4294967296, -100, 65537, 16777216, 2147483648, 1099511627776,
          9223372036854775807, 1e300, -0.5, "NaN", "", null, true, false, [], {}])");
  if (kind % 4 == 0) return extremes[choice % extremes.size()];
  if (kind % 4 == 1 && original.documents.at(leaf).is_number()) return choice % 16 - 4;
  const std::vector<Tree>& others = original.values.at(leaf.back());
  return others[(kind / 4 * 256 + choice) % others.size()];
}

}  // namespace

ZipEntries edited_archive(std::string_view edits) {
  static const std::vector<Original> originals = [] {
    std::vector<Original> all;
    for (const char* name : {"classifier", "windows", "segmenter", "elements", "reductions",
                             "shapes", "language", "noisy", "fixed_batch"})
      all.emplace_back(name);
    return all;
  }();
  const auto next = [&]() -> std::uint8_t {
    const char byte = edits.empty() ? '\0' : edits.front();
    edits.remove_prefix(edits.empty() ? 0 : 1);
    return byte;
  };
  const Original& original = originals[next() % originals.size()];
  Tree documents = original.documents;
  for (int count = 0; count < 8 && edits.size() >= 4; ++count) {
    const std::size_t high = next();
    const Tree::json_pointer& leaf =
        original.leaves[(high * 256 + next()) % original.leaves.size()];
    const std::uint8_t kind = next();
    const std::uint8_t choice = next();
    if (!documents.contains(leaf)) continue;
    if (kind < 240) {
      documents[leaf] = replacement(original, leaf, kind, choice);
      continue;
    }
    // The last item of the nearest list goes: a dimension, an argument or a result.
    Tree::json_pointer list = leaf;
    while (!list.empty() && !documents[list].is_array()) list.pop_back();
    if (Tree& items = documents[list]; items.is_array() && !items.empty())
      items.erase(items.size() - 1);
  }
  ZipEntries entries = original.entries;
  for (const auto& [name, document] : documents.items()) entries[name] = document.dump();
  return entries;
}

}  // namespace mantissa::test
