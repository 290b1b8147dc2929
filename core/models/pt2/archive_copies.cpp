#include "core/models/pt2/archive_copies.hpp"

#include <fmt/core.h>

#include <mutex>
#include <optional>
#include <set>

#include "core/base/error.hpp"

namespace mantissa::pt2 {
namespace {

namespace fs = std::filesystem;

struct KnownCopies {
  std::mutex mutex;
  std::map<std::string, std::set<fs::path>> by_fingerprint;

  static KnownCopies& all() {
    static KnownCopies copies;
    return copies;
  }
};

std::optional<Archive> open_if_it_is(const std::string& fingerprint, const fs::path& path) {
  try {
    Archive archive(path);
    return archive.fingerprint() == fingerprint ? std::optional(std::move(archive)) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

void note_copy(const std::string& fingerprint, const fs::path& copy) {
  const std::scoped_lock lock(KnownCopies::all().mutex);
  KnownCopies::all().by_fingerprint[fingerprint].insert(copy);
}

Archive find_archive(const std::string& fingerprint, const fs::path& original) {
  const std::scoped_lock lock(KnownCopies::all().mutex);
  std::set<fs::path>& copies = KnownCopies::all().by_fingerprint[fingerprint];
  for (; !copies.empty(); copies.erase(copies.begin())) {
    if (auto archive = open_if_it_is(fingerprint, *copies.begin())) return std::move(*archive);
  }
  if (auto archive = open_if_it_is(fingerprint, original)) return std::move(*archive);
  throw InputError(
      fmt::format("The model {} has changed or gone since it was chosen, and no open run's folder "
                  "holds a copy. Put it back as it was, or choose the file again.",
                  original.string()));
}

void keep_copy(const std::string& fingerprint, const fs::path& original, const fs::path& target) {
  if (!open_if_it_is(fingerprint, target)) {
    const fs::path source = find_archive(fingerprint, original).path();
    const fs::path partial = target.string() + ".partial";
    std::error_code error;
    fs::remove(partial, error);
    if (source != original) fs::create_hard_link(source, partial, error);
    if (source == original || error) fs::copy_file(source, partial, error);
    if (!error) fs::rename(partial, target, error);
    if (error) {
      throw InputError(
          fmt::format("Cannot copy the model to {}: {}. Choose a folder that has room.",
                      target.string(), error.message()));
    }
  }
  note_copy(fingerprint, target);
}

}  // namespace mantissa::pt2
