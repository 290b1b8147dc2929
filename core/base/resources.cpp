#include "core/base/resources.hpp"

#include <map>

namespace mantissa {
namespace {

const std::map<std::string_view, std::string_view>& files() {
  static const std::map<std::string_view, std::string_view> all{
#include "resources.inc"
  };
  return all;
}

}  // namespace

std::string_view resource(std::string_view path) {
  return files().at(path);
}

std::vector<std::string_view> resources_in(std::string_view folder) {
  std::vector<std::string_view> paths;
  for (const auto& entry : files()) {
    if (entry.first.starts_with(folder)) paths.push_back(entry.first);
  }
  return paths;
}

}  // namespace mantissa
