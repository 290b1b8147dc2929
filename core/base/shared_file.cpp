#include "core/base/shared_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace mantissa {

SharedFile::SharedFile(const std::filesystem::path& path, Access access)
    : descriptor_(access == Access::Private
                      ? open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)
                      : open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_APPEND, 0666)) {
  if (!is_open() && access == Access::Log) descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
}

SharedFile::~SharedFile() {
  if (is_open()) close(descriptor_);
}

Index SharedFile::read(Index offset, std::span<std::byte> first,
                       std::span<std::byte> second) const {
  const std::array parts{iovec{first.data(), first.size()}, iovec{second.data(), second.size()}};
  return preadv(descriptor_, parts.data(), parts.size(), offset);
}

int SharedFile::write(Index offset, std::span<const std::byte> first,
                      std::span<const std::byte> second) const {
  const std::array parts{iovec{const_cast<std::byte*>(first.data()), first.size()},
                         iovec{const_cast<std::byte*>(second.data()), second.size()}};
  const Index written = pwritev(descriptor_, parts.data(), parts.size(), offset);
  if (written == std::ssize(first) + std::ssize(second)) return 0;
  return written < 0 ? errno : ENOSPC;
}

void SharedFile::append(std::string_view text) const {
  [[maybe_unused]] const auto written = ::write(descriptor_, text.data(), text.size());
}

void SharedFile::keep_first(Index bytes) const {
  if (lseek(descriptor_, 0, SEEK_END) > bytes && ftruncate(descriptor_, bytes) != 0) return;
  (void)futimens(descriptor_, nullptr);
}

Index SharedFile::max_bytes(Index free_bytes) const {
  constexpr Index block_bytes = 512;
  struct stat facts {};
  rlimit limit{};
  (void)fstat(descriptor_, &facts);
  (void)getrlimit(RLIMIT_FSIZE, &limit);
  const Index room = std::max<Index>(0, facts.st_blocks * block_bytes + free_bytes);
  return static_cast<Index>(std::min<rlim_t>(room, limit.rlim_cur));
}

void SharedFile::lock() const {
  (void)flock(descriptor_, LOCK_EX);
}

void SharedFile::unlock() const {
  (void)flock(descriptor_, LOCK_UN);
}

}  // namespace mantissa
