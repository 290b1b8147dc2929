#include "core/base/resources.hpp"

#include <map>

namespace mantissa {

std::string_view resource(std::string_view path) {
  static const std::map<std::string_view, std::string_view> files{
#include "resources.inc"
  };
  return files.at(path);
}

}  // namespace mantissa
