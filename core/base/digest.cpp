#include "core/base/digest.hpp"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <memory>

#include "core/base/error.hpp"
#include "core/base/files.hpp"

namespace mantissa {
namespace {

class Sha256 {
 public:
  Sha256() {
    if (EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1)
      throw std::runtime_error("OpenSSL has no SHA-256. Check its configuration.");
  }

  void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

  std::string finish() {
    std::array<unsigned char, 32> sum{};
    EVP_DigestFinal_ex(context_.get(), sum.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(sum, ""));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

/// With one of OpenSSL's two functions. Returns what that does.
int convert_base64(int (*convert)(unsigned char*, const unsigned char*, int), std::string& to,
                   std::string_view from) {
  return convert(reinterpret_cast<unsigned char*>(to.data()),
                 reinterpret_cast<const unsigned char*>(from.data()),
                 static_cast<int>(from.size()));
}

}  // namespace

std::string sha256_of(std::string_view bytes) {
  Sha256 sum;
  sum.add(bytes);
  return sum.finish();
}

std::string sha256_of_file(const std::filesystem::path& path,
                           const std::function<void(Index)>& watch) {
  const InputFile file(path);
  Sha256 sum;
  for (Index done = 0;;) {
    const std::string piece = file.read(done, 4 * mebibyte);
    if (piece.empty()) return sum.finish();
    sum.add(piece);
    done += std::ssize(piece);
    if (watch) watch(done);
  }
}

bool is_sha256(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string to_base64(std::string_view bytes) {
  std::string text(4 * ceil_div(std::ssize(bytes), 3) + 1, '\0');
  text.resize(convert_base64(EVP_EncodeBlock, text, bytes));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size() / 4 * 3, '\0');
  if (text.size() % 4 != 0 || convert_base64(EVP_DecodeBlock, bytes, text) != std::ssize(bytes))
    throw InputError("it is not Base64");
  // OpenSSL decodes the padding as zeros.
  bytes.resize(bytes.size() - (text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0));
  return bytes;
}

}  // namespace mantissa
