#include "core/data/idx_file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <array>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/machine.hpp"
#include "core/base/text.hpp"

namespace mantissa {

void IdxFile::Close::operator()(gzFile_s* file) const {
  gzclose(file);
}

IdxFile::IdxFile(std::filesystem::path path)
    : path_(std::move(path)), file_(gzopen(path_.c_str(), "rbe")) {
  constexpr std::uint8_t unsigned_bytes = 8;
  if (!file_) throw InputError(read_fault(path_));
  std::array<std::uint8_t, 4> word{};
  const auto next_word = [&] {
    if (read(word.data(), 4) < 4) reject("is truncated: it ends inside its header");
  };
  next_word();
  if (word[0] != 0 || word[1] != 0 || word[3] == 0) reject("is not an IDX file");
  if (word[2] != unsigned_bytes) {
    throw InputError(fmt::format(
        "{} holds values of IDX type {:#04x}. Save them as unsigned bytes, which are type 0x08.",
        path_.string(), word[2]));
  }
  extents_.resize(word[3]);
  for (Index& extent : extents_) {
    next_word();
    for (const std::uint8_t byte : word) extent = extent * 256 + byte;
  }
}

std::vector<std::uint8_t> IdxFile::values() {
  double promised = 1;
  for (const Index extent : extents_) promised *= static_cast<double>(extent);
  if (const Index free = free_host_memory(); !(promised <= static_cast<double>(free))) {
    throw InputError(fmt::format(
        "The header of {} promises {:.3g} bytes, but only {} of memory is free. If the header is "
        "right, use fewer or smaller images.",
        path_.string(), promised, bytes_text(free)));
  }
  const auto count = static_cast<Index>(promised);
  std::vector<std::uint8_t> values;
  // Grown as it is read, and reserved only as far as the file could unpack, so that a false header
  // costs little.
  constexpr double max_compression = 1032;
  std::error_code unknown;
  const auto size = static_cast<double>(std::filesystem::file_size(path_, unknown));
  values.reserve(static_cast<Index>(std::min(promised, max_compression * size)));
  for_each_piece({0, count}, Index{1} << 22, [&](Range piece) {
    values.resize(piece.end);
    const Index got = read(values.data() + piece.begin, piece.size());
    if (got < piece.size()) {
      reject(fmt::format("is truncated: its header promises {} values, but it holds {}", count,
                         piece.begin + got));
    }
  });
  // Reading past the end makes zlib test the checksum.
  std::uint8_t extra = 0;
  if (read(&extra, 1) > 0) reject("holds more values than its header says");
  if (ends_early_) reject("is truncated: its checksum is missing");
  return values;
}

Index IdxFile::read(std::uint8_t* target, Index count) {
  const int got = gzread(file_.get(), target, static_cast<unsigned>(count));
  if (got < 0) reject("is damaged and cannot be unpacked");
  // zlib reads ahead, and in newer versions forgets what it met at the next call.
  int status = Z_OK;
  gzerror(file_.get(), &status);
  ends_early_ = ends_early_ || status == Z_BUF_ERROR;
  return got;
}

void IdxFile::reject(const std::string& fault) const {
  throw InputError(fmt::format("{} {}. Copy or download it again.", path_.string(), fault));
}

}  // namespace mantissa
