// Text, files and the machine's limits.
#include "core/base/encoding.hpp"
#include "core/base/files.hpp"
#include "core/base/machine.hpp"
#include "core/base/text.hpp"
#include "core/numeric/random.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

TEST(Text, ExactDigitsReadBack) {
  const RandomStream random(0, Draw::Table, 0);
  for (Index i = 0; i < 5000; ++i) {
    const auto value = std::bit_cast<double>(random.bits(i));
    if (std::isnan(value)) continue;
    ASSERT_EQ(parse_double(exact_text(value)), value);
  }
  EXPECT_EQ(exact_text(-not_a_number), "nan");
}

TEST(Text, NumbersAreWholeWords) {
  EXPECT_EQ(parse_double(" +1e-3 "), 0.001);
  EXPECT_EQ(parse_double("-1e999"), -std::numeric_limits<double>::infinity());
  EXPECT_EQ(parse_double("1e-999"), 0);
  EXPECT_EQ(parse_integer("010"), 10);
  for (const char* bad : {"", "1,5", "1.5x", "+-1"}) EXPECT_FALSE(parse_double(bad)) << bad;
  EXPECT_FALSE(parse_integer("99999999999999999999"));
}

// Detectors that guess from letter frequencies misread about one in five such tables.
TEST(Text, ATableWithOneAccentReadsTheSameInEveryEncoding) {
  using Word = std::tuple<std::string, std::string, std::u16string>;
  for (const auto& [utf8, windows, utf16] :
       {Word{"año", "a\xf1o", u"año"}, Word{"São", "S\xe3o", u"São"}, Word{"£", "\xa3", u"£"},
        Word{"€", "\x80", u"€"}, Word{"…", "\x85", u"…"}, Word{"œuf", "\x9cuf", u"œuf"}}) {
    for (const int rows : {1, 20'000}) {
      std::string before = "width;label\n";
      for (int row = 0; row < rows; ++row) before += "12.5;dog\n";
      const std::string wanted = before + utf8;
      std::u16string wide = u"\ufeff";
      wide.append(before.begin(), before.end()).append(utf16);
      const std::string little(reinterpret_cast<const char*>(wide.data()), 2 * wide.size());
      std::string big = little;
      for (std::size_t at = 0; at < big.size(); at += 2) std::swap(big[at], big[at + 1]);
      for (const std::string& bytes :
           {wanted, std::string(byte_order_mark) + wanted, before + windows, little, big})
        EXPECT_TRUE(as_utf8(bytes) == wanted) << utf8 << " after " << rows << " rows";
    }
  }
  EXPECT_EQ(as_utf8(""), "");
  EXPECT_THAT(refusal_of([] { as_utf8("a\x81\xff"); }), HasSubstr("not text"));
  const TempFolder folder;
  write_file(folder / "odd.json", "a\x81\xff");
  EXPECT_THAT(refusal_of([&] { read_text(folder / "odd.json"); }),
              HasSubstr("odd.json: it is not text"));
}

TEST(Text, Sizes) {
  EXPECT_EQ(parse_bytes("512MiB"), 512 << 20);
  EXPECT_EQ(parse_bytes("11 gb"), 11'000'000'000);
  EXPECT_EQ(parse_bytes("1.5GiB"), 3 << 29);
  EXPECT_EQ(parse_bytes("4096"), 4096);
  for (const char* bad : {"", "GB", "-1GB", "11G", "nanGB", "1e30GB"})
    EXPECT_FALSE(parse_bytes(bad)) << bad;
  EXPECT_EQ(bytes_text(3 << 19), "1.5 MiB");
  EXPECT_EQ(duration_text(185), "3 min 05 s");
}

TEST(Files, AnUnfinishedFileReplacesNothing) {
  const TempFolder folder;
  write_file(folder / "kept", "old");
  AtomicFile(folder / "kept").write("new");
  EXPECT_EQ(read_file(folder / "kept"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, AReplacedFileKeepsItsLinkAndItsPermissions) {
  const TempFolder folder;
  write_file(folder / "real", "old");
  fs::permissions(folder / "real", fs::perms::owner_all);
  fs::create_symlink("real", folder / "link");
  write_file(folder / "link", "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(read_file(folder / "real"), "new");
  EXPECT_EQ(fs::status(folder / "real").permissions(), fs::perms::owner_all);
  EXPECT_THAT(refusal_of([&] { write_file(folder / "absent/file", ""); }),
              HasSubstr("absent/file: No such file"));
}

TEST(Files, ADeviceIsWrittenAndNotReplaced) {
  const TempFolder folder;
  fs::create_symlink("/dev/full", folder / "link");
  EXPECT_THAT([&] { write_file(folder / "link", "row"); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("No space")));
  EXPECT_TRUE(fs::is_character_file(folder / "link"));
}

TEST(Files, AFullDiskIsNoticed) {
  OutputFile file("/dev/full");
  file.write("row");
  EXPECT_THAT([&] { file.flush(); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("No space")));
}

class Machine : public ::testing::Test {
 protected:
  Machine() { put("proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable:    8000 kB\n"); }

  void put(const std::string& name, const std::string& text) const { put_file(root / name, text); }

  TempFolder root;
};

TEST_F(Machine, WithNoLimitTheSystemsFigureStands) {
  put("proc/self/cgroup", "0::/\n");
  put("sys/fs/cgroup/memory.max", "max\n");
  EXPECT_EQ(free_host_memory(root.path()), 8000 * 1024);
}

TEST_F(Machine, AnAncestorsLimitHoldsUnderCgroupV2) {
  put("proc/self/cgroup", "0::/pod/app\n");
  put("sys/fs/cgroup/pod/app/memory.max", "max\n");
  put("sys/fs/cgroup/pod/memory.max", "5000\n");
  put("sys/fs/cgroup/pod/memory.current", "3000\n");
  put("sys/fs/cgroup/pod/memory.stat", "anon 2000\ninactive_file 700\nactive_file 300\n");
  put("sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
  EXPECT_EQ(free_host_memory(root.path()), 3000);
  EXPECT_EQ(usable_cores(root.path()), 1);
}

TEST_F(Machine, TheLowerOfMemoryHighAndMemoryMaxHolds) {
  put("proc/self/cgroup", "0::/job\n");
  put("sys/fs/cgroup/job/memory.current", "1000\n");
  for (const auto& [high, max] : {std::pair("5000", "max"), {"5000", "9000"}, {"9000", "5000"}}) {
    put("sys/fs/cgroup/job/memory.high", high);
    put("sys/fs/cgroup/job/memory.max", max);
    EXPECT_EQ(free_host_memory(root.path()), 4000) << high << " " << max;
  }
}

TEST_F(Machine, AContainerSeesItsCgroupV1AtTheRoot) {
  put("proc/self/cgroup", "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  put("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(free_host_memory(root.path()), 4000);
  EXPECT_EQ(usable_cores(root.path()), 1);
}

}  // namespace
}  // namespace mantissa::test
