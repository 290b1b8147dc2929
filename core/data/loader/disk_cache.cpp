#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <atomic>
#include <system_error>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/data/loader/cache.hpp"
#include "core/data/stamp.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

constexpr const char* suffix = ".mantissa-cache";

/// The stamp, then the checksum.
using Header = std::array<std::uint64_t, 2>;

std::uint64_t checksum_of(std::span<const std::byte> bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void evict_others(const fs::path& own, Index room) {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> others;
  for (const fs::directory_entry& entry : fs::directory_iterator(own.parent_path(), ignored)) {
    if (entry.path().extension() == suffix && entry.path() != own &&
        entry.is_regular_file(ignored)) {
      others.emplace_back(entry.last_write_time(ignored), entry.path());
    }
  }
  std::sort(others.rbegin(), others.rend());
  for (const auto& [time, path] : others) {
    room -= static_cast<Index>(fs::file_size(path, ignored));
    if (room < 0) fs::remove(path, ignored);
  }
}

/// It leaves some for the runs' own files.
Index disk_room(const SharedFile& file, const fs::path& folder) {
  std::error_code ignored;
  const auto free = static_cast<Index>(fs::space(folder, ignored).available);
  return file.max_bytes(free - std::min(free / 4, Index{1} << 30));
}

/// Makes its folder first. Empty if there is none.
fs::path with_folder(const fs::path& path) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  return path.has_parent_path() ? path : fs::path();
}

std::string file_name_for(const DataInfo& info, const CacheSize& size) {
  const std::uint64_t key =
      stamped(stamped(stamped(0, info.name), size.example_bytes), size.resolution);
  return fmt::format("{:016x}{}", key, suffix);
}

std::span<std::byte> bytes_in(Header& header) {
  return std::as_writable_bytes(std::span(header));
}

}  // namespace

class DiskCache::View final : public ExampleCache {
 public:
  explicit View(const DiskCache& cache) : cache_(cache), is_held_(cache.capacity_) {
    std::copy(cache.held_at_first_.begin(), cache.held_at_first_.end(), is_held_.begin());
  }

  bool fetch(Index example, std::span<std::byte> bytes) override {
    if (example >= cache_.capacity_ || !is_held_[example]) return false;
    Header header{};
    return cache_.file_.read(cache_.offset_of(example), bytes_in(header), bytes) ==
               header_bytes + std::ssize(bytes) &&
           header == Header{cache_.stamp_of(example), checksum_of(bytes)};
  }

  void keep(Index example, std::span<const std::byte> bytes) override {
    if (example >= cache_.capacity_ || write_error_ != 0) return;
    Header header{cache_.stamp_of(example), checksum_of(bytes)};
    const int error = cache_.file_.write(cache_.offset_of(example), bytes_in(header), bytes);
    is_held_[example] = error == 0;
    if (error != 0) write_error_ = error;
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    if (!cache_.shortfall_.empty()) notes.push_back(cache_.shortfall_);
    if (write_error_ != 0) {
      notes.push_back(fmt::format("The cache {} takes no more ({}), so the rest goes uncached.",
                                  cache_.path_.string(),
                                  std::generic_category().message(write_error_)));
    }
    if (cache_.capacity_ == 0) return notes;
    notes.emplace_back(
        "The system may serve cache-disk from RAM, so its speed need not be the disk's.");
    const auto earlier =
        std::count(cache_.held_at_first_.begin(), cache_.held_at_first_.end(), true);
    if (earlier > 0)
      notes.push_back(
          fmt::format("cache-disk began with {} examples from before this comparison.", earlier));
    return notes;
  }

 private:
  const DiskCache& cache_;
  std::vector<std::atomic<bool>> is_held_;
  std::atomic<int> write_error_ = 0;
};

DiskCache::DiskCache(const fs::path& folder, const DataInfo& info, const Dataset& data,
                     const CacheSize& size)
    : data_(data),
      stamp_(stamped(info.stamp, MANTISSA_VERSION)),
      size_(size),
      path_(folder / file_name_for(info, size)),
      file_(with_folder(path_), SharedFile::Access::Private) {
  if (!file_.is_open()) {
    shortfall_ = fmt::format(
        "No cache can be written in {} ({}), so the run goes uncached. Choose another cache "
        "folder.",
        folder.string(), system_reason());
    return;
  }
  const Index allowed = std::min(size.examples, size.limit / offset_of(1));
  evict_others(path_, size.limit - offset_of(allowed));
  capacity_ = std::min(allowed, disk_room(file_, folder) / offset_of(1));
  if (capacity_ < size.examples) {
    shortfall_ =
        fmt::format("The cache in {} has room for {} of {} examples, and the rest go uncached. {}",
                    folder.string(), capacity_, size.examples,
                    capacity_ < allowed ? "Its disk is full." : "Raise the cache limit.");
  }
  file_.keep_first(offset_of(capacity_));
  for (Index example = 0; example < capacity_; ++example) {
    Header header{};
    held_at_first_.push_back(file_.read(offset_of(example), bytes_in(header)) == header_bytes &&
                             header[0] == stamp_of(example));
  }
}

std::unique_ptr<ExampleCache> DiskCache::view_for_run() const {
  return std::make_unique<View>(*this);
}

std::uint64_t DiskCache::stamp_of(Index example) const {
  return stamped(stamp_, static_cast<Index>(data_.stamp(example)));
}

}  // namespace mantissa
