// Teaches the study in study.toml with nothing but learner.proto. The agent sees three numbers and
// should pick the largest; the trainer is generous and never presses below 4.
//
//   node teach.js ADDRESS TOKEN_FILE

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const STEPS = 300;
const study = "largest";
const [address, tokenFile] = process.argv.slice(2);

const proto = new URL("../../proto/basiltamer_proto/v1/learner.proto", import.meta.url);
const definition = protoLoader.loadSync(fileURLToPath(proto), { longs: Number, defaults: true });
const { Learner } = grpc.loadPackageDefinition(definition).basiltamer.v1;
const learner = new Learner(address, grpc.credentials.createInsecure());
const metadata = new grpc.Metadata();
metadata.set("authorization", `Bearer ${readFileSync(tokenFile, "utf8").trim()}`);

const act = promisify((request, done) => learner.act(request, metadata, done));
const draw = () => [Math.random(), Math.random(), Math.random()];
const isLargest = (features, action) => features[action] === Math.max(...features);

const lesson = learner.teach(metadata);
const acknowledged = new Promise((resolve, reject) => {
  let last = 0;
  lesson.on("data", (reply) => (last = reply.acknowledged));
  lesson.on("end", () => resolve(last)).on("error", reject);
});
lesson.write({ open: { study, lesson: randomUUID(), trainer: "node", turnBased: true } });

for (let sequence = 1; sequence <= STEPS; sequence++) {
  const features = draw();
  const { action, policyVersion, origin } = await act({ study, features });
  const step = { stepTimes: [sequence], features, actions: [action] };
  const choice = { policyVersions: [policyVersion], origins: [origin] };
  const press = { pressTimes: [sequence + 0.5], pressValues: [isLargest(features, action) ? 5 : 4] };
  lesson.write({ segment: { sequence, ...step, ...choice, ...press } });
  await sleep(5);
}
lesson.end();
const segments = await acknowledged;

const status = promisify((request, done) => learner.getStatus(request, metadata, done));
while (!(await status({ study })).upToDate) await sleep(50);

let right = 0;
for (let test = 0; test < 200; test++) {
  const features = draw();
  right += isLargest(features, (await act({ study, features, greedy: true })).action);
}
console.log(JSON.stringify({ segments, accuracy: right / 200 }));
learner.close();
