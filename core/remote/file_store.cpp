#include "core/remote/file_store.hpp"

#include "core/base/digest.hpp"
#include "core/base/files.hpp"

namespace mantissa::remote {

namespace fs = std::filesystem;

fs::path FileStore::path_of(const std::string& sha256) const {
  return folder_ / "content" / sha256.substr(0, 2) / sha256;
}

Index FileStore::received(const Content& content) const {
  const fs::path whole = path_of(content.sha256);
  if (is_there(whole)) return -1;
  return std::min(content.bytes, version_of(partial_of(whole)).value_or(FileVersion{}).bytes);
}

// Two connections that send one file write the same bytes to the same places.
void FileStore::put(const Content& content) const {
  const fs::path whole = path_of(content.sha256);
  const fs::path partial = partial_of(whole);
  if (is_there(whole)) return;
  create_folders(whole.parent_path());
  write_at(partial, content.offset, content.data);
  if (content.offset + std::ssize(content.data) < content.bytes) return;
  std::error_code error;
  try {
    if (sha256_of_file(partial) == content.sha256) fs::rename(partial, whole, error);
  } catch (const InputError&) {
    if (!is_there(whole)) throw;
  }
  fs::remove(partial, error);
  if (!is_there(whole))
    throw InputError(
        "A file changed while it was being sent. Start again once nothing writes to it.");
}

fs::path FileStore::place(const Tree& tree) const {
  const fs::path whole = folder_ / tree.id;
  const fs::path partial = partial_of(whole);
  if (is_there(whole)) return fs::canonical(whole);
  for (const auto& [path, sha256] : tree.entries) {
    const fs::path entry = partial / path;
    create_folders(sha256.empty() ? entry : entry.parent_path());
    if (!sha256.empty() && !is_there(entry)) link_or_copy(path_of(sha256), entry);
  }
  if (!tree.is_complete) return {};
  std::error_code error;
  fs::rename(partial, whole, error);
  if (!is_there(whole)) throw std::runtime_error(write_fault(whole, error.message()));
  fs::remove_all(partial, error);  // Another connection may have come first.
  return fs::canonical(whole);
}

}  // namespace mantissa::remote
