#include "core/base/line_tail.hpp"

#include "core/base/checksum.hpp"

namespace mantissa {

TailPosition TailPosition::in(const InputFile& file, Index offset) {
  const Index length = std::min<Index>(offset, 1024);
  const std::string last = file.read(offset - length, length);
  return {offset, checksum_of(std::as_bytes(std::span(last)))};
}

bool TailPosition::holds_in(const InputFile& file) const {
  return offset >= 0 && offset <= file.size() && in(file, offset).checksum == checksum;
}

NewLines read_new_lines(const std::filesystem::path& path, TailPosition& position,
                        Index max_bytes) {
  if (!version_of(path)) return {};
  const InputFile file(path);
  NewLines lines{.is_from_start = !position.holds_in(file)};
  const Index offset = lines.is_from_start ? 0 : position.offset;
  lines.text = file.read(offset, max_bytes);
  // One line may be longer than the limit.
  for (Index more = 2 * max_bytes;
       lines.text.find('\n') == std::string::npos && std::ssize(lines.text) == more / 2; more *= 2)
    lines.text = file.read(offset, more);
  lines.text.resize(lines.text.rfind('\n') + 1);
  position = TailPosition::in(file, offset + std::ssize(lines.text));
  return lines;
}

}  // namespace mantissa
