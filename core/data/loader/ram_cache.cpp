#include <fmt/core.h>

#include <atomic>

#include "core/base/text.hpp"
#include "core/data/loader/cache.hpp"

namespace mantissa {
namespace {

class RamCache final : public ExampleCache {
 public:
  explicit RamCache(const CacheSize& size)
      : size_(size),
        capacity_(std::min(size.examples, size.limit / size.example_bytes)),
        places_(size.examples) {
    // Left unwritten, so that the system gives it pages only as it fills.
    for (; capacity_ > 0; capacity_ /= 2) {
      bytes_.reset(static_cast<std::byte*>(std::malloc(capacity_ * size.example_bytes)));
      if (bytes_) break;
    }
  }

  bool fetch(Index example, std::span<std::byte> bytes) override {
    const Index place = places_[example];
    if (place > 0) std::copy_n(at(place), bytes.size(), bytes.begin());
    return place > 0;
  }

  void keep(Index example, std::span<const std::byte> bytes) override {
    Index expected = unclaimed;
    if (!places_[example].compare_exchange_strong(expected, claimed)) return;
    const Index place = ++claims_;
    if (place > capacity_) return;
    std::copy(bytes.begin(), bytes.end(), at(place));
    places_[example] = place;
  }

  std::vector<std::string> notes() const override {
    if (claims_ <= capacity_) return {};
    return {
        fmt::format("The cache in RAM is full at {}: it holds {} of {} examples, and the rest go "
                    "uncached. Raise the cache limit.",
                    bytes_text(capacity_ * size_.example_bytes), capacity_, size_.examples)};
  }

 private:
  static constexpr Index unclaimed = 0;
  static constexpr Index claimed = -1;

  std::byte* at(Index place) const { return bytes_.get() + (place - 1) * size_.example_bytes; }

  CacheSize size_;
  Index capacity_;
  std::vector<std::atomic<Index>> places_;  ///< By example, from 1.
  std::atomic<Index> claims_ = 0;
  std::unique_ptr<std::byte, void (*)(void*)> bytes_{nullptr, std::free};
};

}  // namespace

std::unique_ptr<ExampleCache> new_ram_cache(const CacheSize& size) {
  return std::make_unique<RamCache>(size);
}

}  // namespace mantissa
