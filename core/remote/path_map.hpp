// The user's files have other paths on a server. This turns those back, so that results and
// messages name the files as the user did.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/remote/ssh.hpp"

namespace mantissa::remote {

struct PathMap {
  struct Pair {
    std::string there, here;
  };

  Machine machine;
  std::vector<Pair> pairs;

  void add(const std::string& there, const std::string& here);

  /// For a message.
  std::string text_here(std::string text) const;
  /// A path that was not sent from here becomes `HOST:PATH`. It is then never taken for a file of
  /// this machine, which the next job would send.
  std::string path_here(const std::string& path) const;
  /// Both, for one of Mantissa's JSON files in `folder`, whose settings then name the machine.
  /// Throws `InputError` if it is none.
  std::string json_here(std::string_view text, const std::filesystem::path& folder) const;
};

/// The path in `HOST:PATH`. Empty for any other.
std::string path_on(const std::string& host, const std::string& path);

/// Whether a setting with this key and value names an input file or folder.
bool names_input(std::string_view key, const std::string& value);

}  // namespace mantissa::remote
