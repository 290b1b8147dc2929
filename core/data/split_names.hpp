// What a folder's name says of the split that it holds.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace mantissa {

struct SplitName {
  /// Validation data is preferred to test data, which often has no labels.
  enum class Role : std::uint8_t { Train, Validation, Test, None };

  std::string name;
  Role role = Role::None;
  bool is_bare = false;  ///< As "test" and "test_set" are, and "seg_test" and "test_tube" are not.

  bool trains() const { return role == Role::Train; }
  bool tests() const { return role == Role::Validation || role == Role::Test; }
};

SplitName split_name(const std::string& name);

/// By role, and then with the plainest name first.
std::vector<SplitName> split_names(const std::set<std::string>& names);

}  // namespace mantissa
