// Cuts a batch into parts that stay in cache: a few small images, or a band of rows of a large one.
#pragma once

#include "core/backend/cpu/context.hpp"

namespace mantissa::cpu {

class ImageParts {
 public:
  struct Part {
    Range images, rows;
  };

  /// Parts have about `max_rows` rows in all, and at least one.
  ImageParts(const Shape& shape, Index max_rows)
      : shape_(shape),
        rows_(even_tile(shape.h, std::max<Index>(1, max_rows))),
        images_(even_tile(shape.n, std::max<Index>(1, max_rows / shape.h))) {}

  Index count() const { return ceil_div(shape_.n, images_) * bands(); }
  Index max_images() const { return images_; }
  Index max_rows() const { return rows_; }

  Part operator[](Index number) const {
    return {Range{0, shape_.n}.piece(number / bands(), images_),
            Range{0, shape_.h}.piece(number % bands(), rows_)};
  }

 private:
  Index bands() const { return ceil_div(shape_.h, rows_); }

  Shape shape_;
  Index rows_, images_;
};

/// The pixels from the first of `rows` in the first of `images` to the last in the last.
constexpr Range pixels_of(const Shape& shape, Range images, Range rows) {
  return {(images.begin * shape.h + rows.begin) * shape.w,
          ((images.end - 1) * shape.h + rows.end) * shape.w};
}

constexpr Range pixels_of(const Shape& shape, Index image, Index row) {
  return pixels_of(shape, {image, image + 1}, {row, row + 1});
}

/// The input rows that these output rows take in, and the output rows that take these input rows
/// in.
constexpr Range rows_under(const Slide& slide, Range rows, Index input_height) {
  const Index first = std::clamp<Index>(rows.begin * slide.stride - slide.padding, 0, input_height);
  return {first, std::clamp((rows.end - 1) * slide.stride - slide.padding + slide.span(), first,
                            input_height)};
}

constexpr Range rows_over(const Slide& slide, Range rows, Index output_height) {
  const Index first = std::min(
      output_height,
      ceil_div(std::max<Index>(0, rows.begin + slide.padding - slide.span() + 1), slide.stride));
  return {first,
          std::clamp((rows.end - 1 + slide.padding) / slide.stride + 1, first, output_height)};
}

}  // namespace mantissa::cpu
