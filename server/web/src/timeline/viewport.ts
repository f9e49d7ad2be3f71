/** Nanoseconds across the screen at the closest. */
const NARROWEST = 100;

/** The stretch of time that shows. Places on it run from 0 at the left to 1 at the right. */
export class Viewport {
  start = 0;
  width: number;

  constructor(public whole: number) {
    this.width = this.whole = Math.max(whole, NARROWEST);
  }

  timeAt(place: number): number {
    return this.start + place * this.width;
  }

  show(start: number, width: number): void {
    this.width = Math.min(Math.max(width, NARROWEST), this.whole);
    this.start = Math.min(Math.max(start, 0), this.whole - this.width);
  }

  /** What is at `place` stays there. */
  zoom(factor: number, place = 0.5): void {
    const anchor = this.timeAt(place);
    this.show(0, this.width / factor);
    this.show(anchor - place * this.width, this.width);
  }

  pan(screens: number): void {
    this.show(this.timeAt(screens), this.width);
  }

  /** A view of all of a timeline stays one as that grows. */
  grow(whole: number): void {
    const showsAll = this.width === this.whole;
    this.whole = Math.max(whole, NARROWEST);
    this.show(this.start, showsAll ? this.whole : this.width);
  }
}
