// Prepared training examples, kept so that they need not be decoded again.
#pragma once

#include <filesystem>

#include "core/base/shared_file.hpp"
#include "core/data/dataset.hpp"

namespace mantissa {

/// One run's cache. Several threads may use it at once.
class ExampleCache {
 public:
  virtual ~ExampleCache() = default;
  /// An example is its input and then its target. False if it is not there.
  virtual bool fetch(Index example, std::span<std::byte> bytes) = 0;
  /// Does nothing once the cache is full.
  virtual void keep(Index example, std::span<const std::byte> bytes) = 0;
  /// What the user should know of it.
  virtual std::vector<std::string> notes() const = 0;
};

struct CacheSize {
  Index examples = 0;
  Index example_bytes = 0;
  Index limit = 0;       ///< In bytes.
  Index resolution = 0;  ///< It tells apart shapes of as many bytes, such as 64×64×1 and 32×32×4.
};

std::unique_ptr<ExampleCache> new_ram_cache(const CacheSize& size);

/// A file of examples that outlasts the process. Each carries a stamp of its source and a checksum,
/// so one that is stale or half written is only prepared again. It never throws: where the file
/// cannot be written, runs go on without it.
class DiskCache {
 public:
  /// Deletes the folder's oldest other caches, as far as is needed to keep all within the limit.
  DiskCache(const std::filesystem::path& folder, const DataInfo& info, const Dataset& data,
            const CacheSize& size);

  /// It finds what the file held when it was opened and what the run itself keeps, so that no run
  /// gains from the work of another.
  std::unique_ptr<ExampleCache> view_for_run() const;

  static constexpr Index header_bytes = 16;

 private:
  class View;

  std::uint64_t stamp_of(Index example) const;
  Index offset_of(Index example) const { return example * (header_bytes + size_.example_bytes); }

  const Dataset& data_;
  std::uint64_t stamp_;
  CacheSize size_;
  std::filesystem::path path_;
  SharedFile file_;
  Index capacity_ = 0;  ///< The examples with numbers below this have a place.
  std::string shortfall_;
  std::vector<bool> held_at_first_;
};

}  // namespace mantissa
